package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/topicwarden/topicwarden/internal/activity"
)

const day = 24 * time.Hour

// period is a flag for a length of time that ends now.
type period time.Duration

func (p *period) Type() string { return "period" }

func (p *period) String() string {
	if *p == 0 {
		return ""
	}
	return lengthOf(time.Duration(*p))
}

func (p *period) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	length, err := time.ParseDuration(text)
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		length = time.Duration(n) * day
	}
	if err != nil || length <= 0 {
		return errors.New("it must be a length of time above zero, such as 30d or 12h")
	} else if length > activity.Retention {
		return fmt.Errorf("activity is kept for only %s", lengthOf(activity.Retention))
	}
	*p = period(length)
	return nil
}

func (p *period) start() time.Time { return time.Now().Add(-time.Duration(*p)) }

func age(at time.Time) string { return lengthOf(max(time.Since(at), 0)) }

// lengthOf rounds down to one unit.
func lengthOf(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%ds", d/time.Second)
}
