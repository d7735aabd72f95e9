package discover

import (
	"regexp"

	"github.com/racehunt/racehunt/internal/methods/calls"
)

// What doc comments say. It only ranks a finding, so a misreading hides none.
var (
	forbids = regexp.MustCompile(`(?i)\b(not|n't|non)[- ](be |a )?(go-?routine|thread|concurren\w+)[- ]?safe|` +
		`(not|n't) safe (for|to)[^.]*|unsafe for[^.]*|single[- ](consumer|producer|writer)|` +
		`(not|never) be \w+ (concurrently|(from|by) (multiple|several|more)|in parallel|simultaneously)|` +
		`only (be \w+ )?(from |by )?(a single|one) goroutine`)
	restricts = regexp.MustCompile(`(?i)cannot safely|must happen before|undefined behaviou?r|` +
		`must (already )?(hold|be holding|be held|be locked)|(not|never) be \w+ (while|after|once|until)|` +
		`(must|should|(can|may) only) (only )?be (called|invoked|used) (only |at most |exactly )?(once|before|prior|after|from)|` +
		`\bcall (it |this )?(only )?before|\bassum(es|ed|ing) [^.]*\b(called|invoked|held|locked)\b`)
	allows = regexp.MustCompile(`(?i)(go-?routine|thread|concurren\w+)[- ]?safe|` +
		`(safe (for|to (be )?(call|use|access|invoke|share)\w*)|(can|may) (safely )?be (safely )?(called|used|invoked)) [^.]*(concurren|goroutines|parallel|simultaneous)`)
	demands     = regexp.MustCompile(`(?i)\b(must|should|needs? to|has to) be [^.]*`) // of a callback, say
	approximate = regexp.MustCompile(`(?i)approximat|estimat|consistent snapshot|best[- ]effort|spurious|` +
		`(may|might) (not )?(reflect|be stale|be inaccurate)|(eventually|weakly) consistent|not (an )?atomic|non-atomic`)
)

// promiseIn returns what a comment says of concurrent use. One that says both leaves it open.
func promiseIn(doc string) calls.Promise {
	allowed := allows.MatchString(demands.ReplaceAllString(forbids.ReplaceAllString(doc, ""), ""))
	switch forbidden := forbids.MatchString(doc); {
	case allowed == forbidden:
		return ""
	case allowed:
		return calls.Made
	}
	return calls.Disclaimed
}

// promiseOf returns what the docs say of calls that overlap a method. Its own word goes before its type's.
func promiseOf(methodDoc, typeDoc string) calls.Promise {
	switch own := promiseIn(methodDoc); {
	case own != "":
		return own
	case restricts.MatchString(methodDoc):
		return calls.Disclaimed
	}
	return promiseIn(typeDoc)
}
