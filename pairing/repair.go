package pairing

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// Change is one thing that [Repair] did.
type Change struct {
	Rule   Rule // that was broken
	CallID string
	Tool   string
	Action string // in words
}

func (c Change) String() string { return subject(c.Rule, c.CallID, c.Tool) + ": " + c.Action }

// ErrBeyondRepair says that a request has an error which [Repair] cannot mend.
var ErrBeyondRepair = errors.New("cannot be mended")

// maxPasses bounds a repair. A change can uncover another fault, as when the
// dropping of a doubled call leaves its result doubled, but such chains are short.
const maxPasses = 8

// Repair mends the errors of one request to any of the five APIs, with the least
// change. A result in the wrong place is moved, and an orphan or a duplicate is
// dropped. A call with no result gets one which says that its outcome is unknown.
// Warnings are left, as is every byte that need not change, so a sound request
// comes back as it was. Repair does not write to body.
//
// Of duplicates, the first stays. Half of a hosted pair, a call in the wrong role and
// an empty tool_calls are dropped. An open MCP approval is denied, and an open computer
// call gets a blank screenshot. A bad id is replaced in the call and its result, a
// missing member is filled in (empty, or as "unknown_tool"), and a role gets the API's
// own name. Where the API needs a user turn, before Gemini's first calls or in place of a
// message that lost all its blocks, a short note is put in.
//
// Several calls with no id, a call with neither id nor name, a role with no counterpart
// and [RunningNotAllowed] have no safe change, and give [ErrBeyondRepair].
//
// The body may also be a bare array of messages, or be wrapped as in a batch file
// or a capture; the wrapping stays. An empty format means that it is recognised
// from the content.
func Repair(body []byte, format Format) (mended []byte, changes []Change, err error) {
	text := bytes.TrimPrefix(body, byteOrderMark)
	record, err := plan.Value(text)
	if err != nil {
		return nil, nil, err
	}
	if mended, changes, err = repairWithin(text, record, format); err != nil {
		return nil, nil, err
	}
	if len(changes) == 0 {
		return body, nil, nil
	}
	return slices.Concat(body[:len(body)-len(text)], mended), changes, nil
}

// repairWithin mends the first request in text, however that is wrapped. The
// record is what was read from text.
func repairWithin(text []byte, record *node, format Format) ([]byte, []Change, error) {
	value := outline.Member(text)
	if value[0] == '"' && holdsRequest(record) {
		inner := outline.Unquote(nil, value)
		// The string may hold a stream of values, which is no request.
		record, err := plan.Value(inner)
		if err != nil {
			return nil, nil, err
		}
		mended, changes, err := repairWithin(inner, record, format)
		return outline.Replace(text, quote(string(mended))), changes, err
	}
	if h, ok := ownHistory(record); ok {
		return repairRequest(text, strings.Fields(h.member), format) // a bare array has no member
	}
	if record.Kind == outline.Array {
		list := outline.NewList(value)
		for i := range list.Items {
			if item := &list.Items[i]; holdsRequest(&record.Kids[i]) {
				mended, changes, err := repairWithin(item.Text, &record.Kids[i], format)
				item.Text = mended
				return outline.Replace(text, list.With(list.Items)), changes, err
			}
		}
	}
	for _, name := range slices.Concat(envelopes, collections) {
		if holdsRequest(record.Get(name)) {
			mended, changes, err := repairWithin(outline.Member(text, name), record.Get(name), format)
			return outline.Replace(text, mended, name), changes, err
		}
	}
	return nil, nil, errNoMessages
}

func holdsRequest(n *node) bool {
	_, ok := ownHistory(n)
	return ok || slices.ContainsFunc(n.Kids, func(kid node) bool {
		wraps := n.Kind == outline.Array || slices.Contains(envelopes, kid.Key) || slices.Contains(collections, kid.Key)
		return wraps && !kid.Sifted && holdsRequest(&kid)
	})
}

// repairRequest mends a request whose messages are at path.
func repairRequest(mended []byte, path []string, format Format) (_ []byte, changes []Change, _ error) {
	undoubled := map[string]bool{} // ids that have lost a doubled call
	for pass := 0; ; pass++ {
		d, err := newDraft(mended, path, format)
		if err != nil {
			return nil, nil, err
		}
		format = d.Format // the marks that gave it away may be dropped
		found := slices.DeleteFunc(d.Check(), func(f Finding) bool {
			return f.Severity != Error && (f.Rule != DuplicateResult || !undoubled[f.CallID])
		})
		if len(found) == 0 {
			return mended, changes, nil
		}
		if d.mend(found); len(d.changes) == 0 || pass == maxPasses {
			return nil, nil, fmt.Errorf("%w: %w", ErrBeyondRepair, found[0])
		}
		for _, change := range d.changes {
			if change.Rule == DuplicateCall {
				undoubled[change.CallID] = true
			}
		}
		mended = d.write()
		changes = append(changes, d.changes...)
	}
}

// position is that of a block.
type position struct{ index, block int }

func (f *Finding) position() position { return position{f.Index, f.Block} }

// mend makes one kind of change, since each kind alters what the next finds.
func (d *draft) mend(found []Finding) {
	for _, step := range []func([]Finding){d.renameRoles, d.fillIn, d.renameBadIDs, d.dropSurplus, d.placeResults, d.openWithUser} {
		if step(found); len(d.changes) > 0 {
			return
		}
	}
}

func (d *draft) note(f Finding, action string) {
	d.changes = append(d.changes, Change{f.Rule, f.CallID, f.Tool, action})
}

func (d *draft) renameBadIDs(found []Finding) {
	renamed := map[string]string{}
	for _, f := range found {
		// Among several calls without an id, nothing says which result is whose.
		if f.Rule == BadID && (f.CallID != "" || d.callsWithoutID() == 1) && renamed[f.CallID] == "" {
			renamed[f.CallID] = acceptableID(f.CallID)
			d.note(f, "changed the id to "+renamed[f.CallID]+" in the call and its result")
		}
	}
	for i, m := range d.Messages {
		for j, b := range m.Blocks {
			path := d.dialect.idPath[b.Kind]
			if id := renamed[b.ID]; id != "" && path != nil {
				e := d.element(position{i, j})
				e.Text, _ = outline.Set(e.Text, quote(id), path...)
			}
		}
	}
}

func (d *draft) callsWithoutID() int {
	n := 0
	for at := range d.nth {
		if d.block(at).ID == "" {
			n++
		}
	}
	return n
}

func (d *draft) dropSurplus(found []Finding) {
	for _, f := range found {
		var action string
		switch {
		case f.Rule == DuplicateCall:
			action = "dropped the repeated call"
		case f.Rule == DuplicateResult:
			action = "dropped the repeated result and kept the first"
		case f.Rule == WrongRole:
			action = "dropped the call"
		case f.Rule == ServerToolMismatch && d.block(f.position()).Kind != Call:
			action = "dropped the " + d.block(f.position()).Kind.String()
		default:
			continue
		}
		d.take(f.position())
		d.note(f, action)
	}
}

// placeResults gives each call its result where that is due. A real result is
// better than a made-up one, wherever it stands.
func (d *draft) placeResults(found []Finding) {
	late := d.checker().lateResults
	orphans := map[key][]position{}
	for _, f := range found {
		if f.Rule == OrphanResult {
			k := d.block(f.position()).pairingKey()
			orphans[k] = append(orphans[k], f.position())
		}
	}
	for _, f := range found {
		switch f.Rule {
		case SplitResults:
			d.answer(f.position(), d.take(f.position()))
			d.note(f, "moved the result to the other results of its turn")
		case MissingResult, ResultNotFirst, ServerToolMismatch:
			call := d.block(f.position())
			k := call.pairingKey()
			if at, ok := late[f.position()]; ok {
				d.answer(f.position(), d.take(at))
				d.note(f, "moved the result first")
			} else if len(orphans[k]) > 0 {
				d.answer(f.position(), d.take(orphans[k][0]))
				orphans[k] = orphans[k][1:]
				d.note(f, "moved the result next to its call")
			} else {
				d.answer(f.position(), d.dialect.unknownOutcome(call, d.element(f.position()).Text)...)
				d.note(f, "added a result which says that the outcome is unknown")
			}
		}
	}
	for _, f := range found {
		if f.Rule == OrphanResult && d.take(f.position()) != nil {
			d.note(f, "dropped the result")
		}
	}
}

func (b *Block) pairingKey() key {
	if b.ID == "" {
		return byTool.key(b.Tool)
	}
	return idKey(b.ID, b.kin())
}

func (d *draft) openWithUser(found []Finding) {
	for _, f := range found {
		if f.Rule == CallNotAfterUser {
			d.opening = true
			d.note(f, "added a short user message at the start")
		}
	}
}
