package fakeapi

import "strings"

// sampleInput makes arguments that have what a JSON Schema requires.
func sampleInput(schema any) object {
	s := sampler{root: schema, budget: 1000}
	input, _ := s.value(schema).(object)
	return input
}

type sampler struct {
	root   any
	budget int // of values, since a schema can require itself
}

func (s *sampler) value(schema any) any {
	if s.budget--; s.budget < 0 {
		return nil
	}
	fields, _ := schema.(object)
	if ref := text(fields["$ref"]); ref != "" {
		return s.value(s.resolve(ref))
	}
	for _, key := range []string{"const", "default"} {
		if fields[key] != nil {
			return fields[key]
		}
	}
	if options, _ := fields["enum"].([]any); len(options) > 0 {
		return options[0]
	}
	for _, key := range []string{"anyOf", "oneOf", "allOf"} {
		if options, _ := fields[key].([]any); len(options) > 0 && fields["properties"] == nil {
			return s.value(options[0])
		}
	}
	kind := fields["type"]
	if kinds, _ := kind.([]any); len(kinds) > 0 {
		kind = kinds[0]
	}
	return s.ofType(text(kind), fields)
}

func (s *sampler) ofType(kind string, fields object) any {
	switch {
	case kind == "object", fields["properties"] != nil:
		properties, _ := fields["properties"].(object)
		required, _ := fields["required"].([]any)
		value := object{}
		for _, name := range required {
			value[text(name)] = s.value(properties[text(name)])
		}
		return value
	case kind == "array":
		items := []any{}
		for least, _ := fields["minItems"].(float64); float64(len(items)) < least && s.budget > 0; {
			items = append(items, s.value(fields["items"]))
		}
		return items
	case kind == "integer", kind == "number":
		for _, key := range []string{"minimum", "maximum"} {
			if bound, ok := fields[key].(float64); ok {
				return bound
			}
		}
		return 1
	case kind == "boolean":
		return false
	case kind == "null":
		return nil
	}
	return "example"
}

// resolve follows a reference within the schema, such as "#/$defs/Point".
func (s *sampler) resolve(ref string) any {
	at := s.root
	for _, key := range strings.Split(ref, "/")[1:] {
		fields, _ := at.(object)
		at = fields[key]
	}
	return at
}
