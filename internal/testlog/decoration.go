package testlog

import (
	"bytes"
	"regexp"
)

var (
	colour = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

	// jobAndStep is what gh run view --log puts before each time stamp.
	jobAndStep = regexp.MustCompile(`^[^\t]+\t[^\t]+\t(?:\x{feff})?\d{4}-\d\d-\d\dT`)
)

// undecorated returns a line as go test printed it, with its indentation.
func undecorated(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colour.ReplaceAll(line, nil)
	}
	// A web page keeps spaces from collapsing, and syslog escapes tabs.
	for _, pair := range [...][2]string{{"\u00a0", " "}, {"#011", "\t"}} {
		if bytes.Contains(line, []byte(pair[0])) {
			line = bytes.ReplaceAll(line, []byte(pair[0]), []byte(pair[1]))
		}
	}
	if bytes.Count(line, []byte("\t")) >= 2 && line[0] != ' ' && bytes.Contains(line, []byte("Z ")) {
		if at := jobAndStep.FindIndex(line); at != nil {
			line = line[at[1]:]
		}
	}
	for {
		line = bytes.TrimPrefix(bytes.TrimLeft(line, "\x16\ufeff"), []byte("##[error]"))
		word, rest, _ := bytes.Cut(line, []byte(" "))
		if !isMargin(word) {
			break
		}
		line = rest
	}
	// What comes before a carriage return was written over.
	line = bytes.TrimRight(line, " \t\r\n")
	return line[bytes.LastIndexByte(line, '\r')+1:]
}

// isMargin tells the words that CI systems and quoting put before each line:
// time stamps, seconds so far, the numbers of steps, and ">".
func isMargin(word []byte) bool {
	for _, c := range word {
		if (c < '0' || c > '9') && bytes.IndexByte([]byte("-:.,/+[]#>TZIs"), c) < 0 {
			return false
		}
	}
	return bytes.ContainsAny(word, "0123456789>")
}
