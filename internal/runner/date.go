package runner

import (
	"errors"
	"time"
)

// A Date is what the clock reads when a worker starts, in seconds since 1970. The zero value is none.
type Date int64

// The years in which a time.Time can hold both a wall and a monotonic reading, roughly.
const (
	firstYear = 1971
	lastYear  = 2150
)

// noon is the usual time of day, being far from a change of date.
const noon = 12 * time.Hour

// NoonOf returns the middle of now's day, in UTC. Runs on different machines agree on it all day.
func NoonOf(now time.Time) Date { return Date(now.Truncate(24 * time.Hour).Add(noon).Unix()) }

// DateFor returns the date of a run that starts now. It is never in the past,
// since a certificate that has just been made must be valid.
func DateFor(now time.Time) Date {
	return max(NoonOf(now), Date(now.Truncate(time.Hour).Add(time.Hour).Unix()))
}

// Valid reports whether a worker can start at d.
func (d Date) Valid() bool { return firstYear <= d.time().Year() && d.time().Year() <= lastYear }

func (d Date) time() time.Time { return time.Unix(int64(d), 0).UTC() }

// String returns what Set reads: just the day, if the time is noon.
func (d Date) String() string {
	if NoonOf(d.time()) == d {
		return d.time().Format(time.DateOnly)
	}
	return d.time().Format(time.RFC3339)
}

// Set makes Date a flag.Value.
func (d *Date) Set(text string) error {
	at, err := time.Parse(time.RFC3339, text)
	if day, notDay := time.Parse(time.DateOnly, text); notDay == nil {
		at, err = day.Add(noon), nil
	}
	if err != nil || !Date(at.Unix()).Valid() {
		return errors.New("it must be a day such as 2026-06-01, or a time such as 2026-06-01T15:30:00Z, from 1971 to 2150")
	}
	*d = Date(at.Unix())
	return nil
}
