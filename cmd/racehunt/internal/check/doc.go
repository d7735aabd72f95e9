// Package check does the work of racehunt check: it finds the files, has
// package pairing judge them, and words the result.
//
// # Input
//
// A folder stands for its .json, .jsonl, .ndjson, .har, .yaml and .yml files, at any depth.
// Those with no messages are skipped. Text may have CRLF, and may be UTF-8, or UTF-16 with a
// byte order mark. A wrapped request may itself be a string.
//
// A line may have 100 MiB, as may YAML, pasted text, the input of -fix, and a pipe that must
// be read again. JSON may nest 10,000 deep, and a list may have a million items. Past the
// first million values, there may be one for every 6 bytes, or 8 in YAML.
//
// # What is left unchecked
//
// A call or result in no supported format gives exit status 2, as does a request whose body
// is missing or cut short. So does a torn line of JSON Lines that shows a request, call or
// result, unless other lines have an error, which gives 1.
//
// These are noted, and leave the exit status alone: other torn or lost lines, records with no
// request, calls before a compaction or on a dead branch, a legacy function_call, and what only
// the provider holds, such as a conversation, cachedContent, or an earlier reply or item.
package check
