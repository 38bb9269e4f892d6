package report_test

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/test/internal/report"
)

func sample() *report.Report {
	var r report.Report
	for _, v := range []float64{110, 90, 100} {
		r.Add("CPU", "relay", v)
		r.Add("CPU", "a<b", v/2)
	}
	return &r
}

func TestTableGivesMedianSpreadAndRatio(t *testing.T) {
	want := "|     | relay    | a<b             |\n| --- | -------- | --------------- |\n| CPU | 100 ±10% | 50 ±10% (0.50×) |\n"
	if got := sample().Table("relay", "relay", "absent", "a<b"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestATargetIsMetOrMissedOnlyIfItsWholeSpreadIs(t *testing.T) {
	for target, want := range map[report.Target]string{
		{Subject: "a<b", Baseline: "relay", AtMost: 0.5}: "met",
		{Subject: "a<b", Baseline: "relay", AtMost: 0.4}: "MISSED",
		{Subject: "a<b", Baseline: "absent", AtMost: 9}:  "not measured",
		{Subject: "absent", AtMost: 9}:                   "not measured",
		{Subject: "relay"}:                               "MISSED",
		{Subject: "relay", AtLeast: 90}:                  "met",
		{Subject: "relay", AtLeast: 99}:                  "too close to call",
		{Subject: "relay", AtLeast: 111}:                 "MISSED",
		{Subject: "relay", AtMost: 110}:                  "met",
		{Subject: "relay", AtMost: 109}:                  "too close to call",
		{Subject: "relay", AtMost: 90}:                   "too close to call",
		{Subject: "relay", AtMost: 89}:                   "MISSED",
		{Subject: "relay", AtLeast: 90, AtMost: 110}:     "met",
		{Subject: "relay", AtLeast: 98, AtMost: 99}:      "too close to call",
		{Subject: "relay", AtLeast: 111, AtMost: 120}:    "MISSED",
		{Subject: "relay", AtLeast: 80, AtMost: 89}:      "MISSED",
	} {
		target.Figure = "CPU"
		if got, missed := sample().Targets(target); !strings.HasSuffix(got, "| "+want+" |\n") || (missed == 1) != (want == "MISSED") {
			t.Errorf("%+v: want %s, got %d missed in\n%s", target, want, missed, got)
		}
	}
}

func TestMoreRoundsOutvoteAStrayOne(t *testing.T) {
	for _, c := range []struct {
		rounds, strays int
		want           string
	}{{1, 0, "met"}, {5, 1, "too close to call"}, {7, 1, "too close to call"}, {8, 1, "met"}, {12, 2, "met"}, {12, 3, "too close to call"}, {12, 9, "too close to call"}, {12, 10, "MISSED"}} {
		var r report.Report
		for round := range c.rounds {
			value := 1.0
			if round < c.strays {
				value = 3
			}
			r.Add("CPU", "a", value)
		}
		if got, _ := r.Targets(report.Target{Figure: "CPU", Subject: "a", AtMost: 2}); !strings.HasSuffix(got, "| "+c.want+" |\n") {
			t.Errorf("%+v: got\n%s", c, got)
		}
	}
}

func TestSummaryJudgesAgainstTheCheaperRelay(t *testing.T) {
	r := sample()
	for _, v := range []float64{50, 30, 40} {
		r.Add("CPU", "splice", v)
	}
	r.Add("No target", "relay", 1)
	cheaper := r.Least("CPU", "absent", "relay", "splice")
	got, missed := r.Summary([]string{"absent", "splice", "a<b"},
		report.Target{Figure: "CPU", Subject: "a<b", Baseline: cheaper, AtMost: 1},
		report.Target{Figure: "Not run", Subject: "a<b", AtMost: 1})
	want := "| CPU | 40 ±25% | 50 ±10% | 1.25× (1.10-1.50), at most 1×: MISSED |\n"
	if !strings.HasSuffix(got, want) || strings.Count(got, "\n") != 3 || missed != 1 {
		t.Errorf("%d missed in\n%swant one, in the only row\n%s", missed, got, want)
	}
}

func TestChartIsWellFormedAndToScale(t *testing.T) {
	var svg struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	drawn := sample().SVG(report.Chart{Title: "x & y", Figures: []string{"CPU", "absent"}, Subjects: []string{"relay", "a<b"}})
	if err := xml.Unmarshal([]byte(drawn), &svg); err != nil || len(svg.Bars) != 2 || int(svg.Bars[0].Width/2) != int(svg.Bars[1].Width) {
		t.Errorf("error %v, bars %v", err, svg.Bars)
	}
}
