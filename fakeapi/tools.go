package fakeapi

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing"
)

// tool is one that a request offers, in any dialect.
type tool struct {
	Type        string `json:"type"`
	Name        string `json:"name"`
	InputSchema any    `json:"input_schema"`
	Parameters  any    `json:"parameters"`
	Format      any    `json:"format"`      // of a custom tool's text
	Execution   string `json:"execution"`   // of a tool search
	Environment any    `json:"environment"` // of a shell
	Function    *tool  `json:"function"`
	Custom      *tool  `json:"custom"`
	Tools       []tool `json:"tools"` // of a namespace

	namespace      string
	added, removed bool // in the course of the conversation
}

// changeTools applies what the messages say of tools: Anthropic's additions and
// removals, and the Responses API's items that bring some.
func (r *request) changeTools() {
	for _, item := range r.items() {
		if r.history.Format == pairing.OpenAIResponses && member(item, "type") != "mcp_list_tools" {
			r.addTools(list(member(item, "tools")))
		}
		for _, block := range list(member(item, "content")) {
			kind, changed := member(block, "type"), member(block, "tool")
			if kind != "tool_addition" && kind != "tool_removal" {
				continue
			}
			r.addTools(list(member(changed, "definition")))
			for i := range r.Tools {
				if r.Tools[i].Name == member(changed, "name") {
					r.Tools[i].removed = kind == "tool_removal"
				}
			}
		}
	}
}

func (r *request) addTools(definitions []any) {
	var tools []tool
	if len(definitions) == 0 || json.Unmarshal(encode(definitions), &tools) != nil {
		return
	}
	for _, added := range flatten(tools, "") {
		added.added = true
		r.Tools = slices.DeleteFunc(r.Tools, func(t tool) bool { return t.Name == added.Name && t.namespace == added.namespace })
		r.Tools = append(r.Tools, added)
	}
}

// flatten undoes Chat Completions' nesting and the Responses API's namespaces,
// and names each tool.
func flatten(tools []tool, namespace string) []tool {
	var flat []tool
	for _, t := range tools {
		if t.Type == "namespace" {
			flat = append(flat, flatten(t.Tools, t.Name)...)
			continue
		}
		if inner := cmp.Or(t.Function, t.Custom); inner != nil {
			inner.Type = t.Type
			t = *inner
		}
		if _, ok := itemForms[t.Type]; ok {
			t.Name = t.Type
		}
		t.namespace = namespace
		flat = append(flat, t)
	}
	return flat
}

// Agents really run these calls, so each is harmless: it prints a word, looks at
// something, or patches a file that is not there.
const harmlessCommand = "echo example"

// itemForms describes the Responses API's client tools that have a call of their own.
var itemForms = map[string]struct {
	prefix, member string // of the item's id; and the member that holds the input
	fixed, input   object
}{
	"shell": {"sh_", "action", object{"type": "shell_call", "environment": nil},
		object{"commands": []string{harmlessCommand}, "timeout_ms": nil, "max_output_length": nil}},
	"local_shell": {"lsh_", "action", object{"type": "local_shell_call"},
		object{"type": "exec", "command": strings.Fields(harmlessCommand), "env": object{}}},
	"apply_patch": {"apc_", "operation", object{"type": "apply_patch_call"},
		object{"type": "update_file", "path": "racehunt-no-such-file.txt", "diff": "@@\n-old\n+new\n"}},
	"computer":             {"cu_", "action", computerCall, object{"type": "screenshot"}},
	"computer_use_preview": {"cu_", "action", computerCall, object{"type": "screenshot"}},
	"tool_search":          {"tsc_", "arguments", object{"type": "tool_search_call", "execution": "client"}, nil},
}

var computerCall = object{"type": "computer_call", "pending_safety_checks": []any{}}

// anthropicInputs holds a call to each client tool that Anthropic defines, by its
// type less the date.
var anthropicInputs = map[string]object{
	"bash_":        {"command": harmlessCommand},
	"text_editor_": {"command": "view", "path": "."},
	"memory_":      {"command": "view", "path": "/memories"},
	"computer_":    {"action": "screenshot"},
}

func (t tool) cannedInput() object {
	if form, ok := itemForms[t.Type]; ok {
		return form.input
	}
	return anthropicInputs[strings.TrimRight(t.Type, "0123456789")]
}

// takesText tells OpenAI's custom tools from Anthropic's, which have a schema.
func (t tool) takesText() bool { return t.Type == "custom" && t.InputSchema == nil }

// isLocal reports whether the client runs the tool.
func (t tool) isLocal() bool {
	environment, _ := t.Environment.(object)
	switch {
	case t.Name == "", strings.HasPrefix(text(environment["type"]), "container"):
		return false
	case t.Type == "tool_search":
		return t.Execution == "client"
	}
	return t.Type == "" || t.Type == "function" || t.Type == "custom" || t.cannedInput() != nil
}

func (t tool) sampleInput() object {
	if canned := t.cannedInput(); canned != nil {
		return canned
	}
	if t.takesText() {
		grammar, _ := t.Format.(object)
		if nested, ok := grammar["grammar"].(object); ok {
			grammar = nested
		}
		if grammar["syntax"] == "regex" {
			return object{"input": sampleString(object{"pattern": grammar["definition"]})}
		}
		return object{"input": sampleString(nil)}
	}
	schema := t.InputSchema
	if schema == nil {
		schema = t.Parameters
	}
	input, _ := sample(schema).(object)
	return input
}

// toolOf returns the zero tool for a call to one that is not offered.
func (r *request) toolOf(call Call) tool {
	for _, t := range r.Tools {
		if t.Name == call.Name && t.namespace == call.Namespace {
			return t
		}
	}
	for _, t := range r.Tools {
		if t.Name == call.Name && call.Namespace == "" {
			return t
		}
	}
	return tool{namespace: call.Namespace}
}

// choice is the request's tool_choice.
type choice struct {
	none, required, single bool
	only                   []object // the tools that may be called; nil for all
}

func (r *request) choice() choice {
	mode, _ := r.ToolChoice.(string)
	fields, _ := r.ToolChoice.(object)
	c := choice{single: fields["disable_parallel_tool_use"] == true || r.ParallelToolCalls != nil && !*r.ParallelToolCalls}
	switch mode = cmp.Or(mode, text(fields["type"])); mode {
	case "", "auto", "none", "required", "any":
	case "allowed_tools":
		if nested, ok := fields[mode].(object); ok {
			fields = nested
		}
		listed, _ := fields["tools"].([]any)
		mode, c.only = text(fields["mode"]), []object{}
		for _, entry := range listed {
			if named, ok := entry.(object); ok {
				c.only = append(c.only, named)
			}
		}
	default:
		mode, c.only = "required", []object{fields}
	}
	c.none, c.required = mode == "none", mode == "required" || mode == "any"
	return c
}

func (c choice) allows(t tool) bool {
	return !c.none && !t.removed && (c.only == nil || slices.ContainsFunc(c.only, func(named object) bool {
		kind := text(named["type"])
		nested, _ := named[kind].(object)
		switch name := cmp.Or(text(named["name"]), text(nested["name"])); {
		case kind == "namespace":
			return name == t.namespace
		case name != "":
			return name == t.Name
		}
		return kind == t.Type
	}))
}

// localTools returns those that the client runs.
func (r *request) localTools(c choice) []tool {
	return slices.DeleteFunc(slices.Clone(r.Tools), func(t tool) bool { return !t.isLocal() || !c.allows(t) })
}

// hostedCall returns a call to the first hosted tool that the request offers.
func (r *request) hostedCall(c choice) (Call, bool) {
	for _, t := range r.Tools {
		switch {
		case !c.allows(t), r.history.Format == pairing.OpenAIChat:
		case strings.HasPrefix(t.Type, "web_search"):
			return Call{Name: cmp.Or(t.Name, "web_search"), Hosted: true, Input: object{"query": "example"}}, true
		case strings.HasPrefix(t.Type, "web_fetch"):
			return Call{Name: cmp.Or(t.Name, "web_fetch"), Hosted: true, Input: object{"url": "https://example.com/"}}, true
		case strings.HasPrefix(t.Type, "code_execution"):
			return Call{Name: cmp.Or(t.Name, "code_execution"), Hosted: true, Input: object{"code": "print(1)"}}, true
		}
	}
	return Call{}, false
}
