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

func TestATargetIsMetOnlyIfItWasMeasuredWithinItsBounds(t *testing.T) {
	for target, want := range map[report.Target]string{
		{Subject: "a<b", Baseline: "relay", AtMost: 0.5}: "met",
		{Subject: "a<b", Baseline: "relay", AtMost: 0.4}: "MISSED",
		{Subject: "a<b", Baseline: "absent", AtMost: 9}:  "not measured",
		{Subject: "absent", AtMost: 9}:                   "not measured",
		{Subject: "relay"}:                               "MISSED",
		{Subject: "relay", AtLeast: 99}:                  "met",
		{Subject: "relay", AtLeast: 101, AtMost: 102}:    "MISSED",
		{Subject: "relay", AtLeast: 98, AtMost: 99}:      "MISSED",
	} {
		target.Figure = "CPU"
		if got, missed := sample().Targets(target); !strings.HasSuffix(got, "| "+want+" |\n") || (missed == 1) != (want == "MISSED") {
			t.Errorf("%+v: want %s, got %d missed in\n%s", target, want, missed, got)
		}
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
