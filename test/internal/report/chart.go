package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// Chart describes a grid of bar charts, one for each figure.
type Chart struct {
	Title, Caption    string
	Figures, Subjects []string
	Highlight         string // the subject that is drawn in colour
}

// Lengths in pixels.
const (
	chartColumns = 2
	chartMargin  = 20
	chartHeader  = 64
	panelWidth   = 410
	panelHeader  = 26
	labelWidth   = 130
	longestBar   = 210
	rowHeight    = 22
)

// SVG draws each median as a bar from zero and its samples' range as a line.
// It has a background of its own, so that it reads on light and dark pages.
func (r *Report) SVG(c Chart) string {
	var body strings.Builder
	panelHeight, panels := panelHeader+rowHeight*len(c.Subjects)+chartMargin, 0
	for _, figure := range c.Figures {
		if slices.Contains(r.figures, figure) {
			fmt.Fprintf(&body, `<g transform="translate(%d %d)">`+"\n%s</g>\n",
				chartMargin+panels%chartColumns*panelWidth, chartHeader+panels/chartColumns*panelHeight, r.panel(c, figure))
			panels++
		}
	}
	width, height := 2*chartMargin+chartColumns*panelWidth, chartHeader+(panels+chartColumns-1)/chartColumns*panelHeight
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>%[3]s</title>
<rect width="%[1]d" height="%[2]d" rx="6" fill="#fff"/>
<text x="%[5]d" y="28" font-size="16" font-weight="600">%[3]s</text>
<text x="%[5]d" y="47" font-size="12" fill="#59636e">%[4]s</text>
%[6]s</svg>
`, width, height, html.EscapeString(c.Title), html.EscapeString(c.Caption), chartMargin, body.String())
}

func (r *Report) panel(c Chart, figure string) string {
	var largest float64
	for _, subject := range c.Subjects {
		for _, sample := range r.samples[cell{figure, subject}] {
			largest = max(largest, sample)
		}
	}
	var out strings.Builder
	fmt.Fprintf(&out, `<text y="16" font-weight="600">%s</text>`+"\n", html.EscapeString(figure))
	y := panelHeader
	for _, subject := range c.Subjects {
		median, ok := r.Median(figure, subject)
		if !ok || largest == 0 {
			continue
		}
		colour := "#afb8c1"
		if subject == c.Highlight {
			colour = "#218bff"
		}
		samples, scale := r.samples[cell{figure, subject}], longestBar/largest
		low, high := labelWidth+slices.Min(samples)*scale, labelWidth+slices.Max(samples)*scale
		fmt.Fprintf(&out, `<text y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`,
			y+13, html.EscapeString(subject), labelWidth, y, median*scale, colour)
		fmt.Fprintf(&out, `<path d="M%.1f %dH%.1f" stroke="#1f2328"/><text x="%.1f" y="%d">%s</text>`+"\n",
			low, y+8, high, high+6, y+13, number(median))
		y += rowHeight
	}
	return out.String()
}
