package fakeapi

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// sample makes a value that has what a JSON Schema requires, and that fits its
// formats, patterns, lengths and bounds.
func sample(schema any) any {
	s := sampler{root: schema, budget: 1000}
	return s.value(schema, 0)
}

type sampler struct {
	root   any
	budget int // of values, since a schema can require itself
}

// value makes the nth of several values that are to differ.
func (s *sampler) value(schema any, nth int) any {
	fields := s.flatten(schema)
	if s.budget--; s.budget < 0 {
		return nil
	}
	if value, ok := fields["const"]; ok {
		return value
	}
	if fields["default"] != nil && nth == 0 {
		return fields["default"]
	}
	if options, _ := fields["enum"].([]any); len(options) > 0 {
		return options[nth%len(options)]
	}
	kind := fields["type"]
	if kinds, _ := kind.([]any); len(kinds) > 0 {
		kind = kinds[0]
	}
	kind = strings.ToLower(text(kind)) // Gemini writes it in capitals
	switch {
	case kind == "object", fields["properties"] != nil:
		return s.object(fields, nth)
	case kind == "array":
		return s.array(fields)
	case kind == "integer", kind == "number":
		return sampleNumber(fields, kind == "integer", nth)
	case kind == "boolean":
		return nth%2 == 1
	case kind == "null":
		return nil
	}
	return nthString(fields, nth)
}

// flatten merges into one schema what a reference, allOf and one alternative ask.
func (s *sampler) flatten(schema any) object {
	fields, _ := schema.(object)
	parts, _ := fields["allOf"].([]any)
	parts = slices.Clone(parts)
	if ref := text(fields["$ref"]); ref != "" {
		parts = append(parts, s.resolve(ref))
	}
	for _, key := range []string{"anyOf", "oneOf"} {
		if options, _ := fields[key].([]any); len(options) > 0 {
			parts = append(parts, alternative(options))
		}
	}
	merged := object{}
	for _, part := range parts {
		if s.budget--; s.budget >= 0 {
			mergeSchema(merged, s.flatten(part))
		}
	}
	mergeSchema(merged, fields)
	return merged
}

// alternative takes the first option, unless that is a reference and null will do:
// that is how a schema that contains itself comes to an end.
func alternative(options []any) any {
	if first, _ := options[0].(object); first["$ref"] != nil {
		for _, option := range options {
			if fields, _ := option.(object); fields["type"] == "null" {
				return option
			}
		}
	}
	return options[0]
}

func mergeSchema(into, from object) {
	properties, _ := into["properties"].(object)
	required, _ := into["required"].([]any)
	maps.Copy(into, from)
	if more, ok := from["properties"].(object); ok && properties != nil {
		into["properties"] = with(properties, more)
	}
	if more, ok := from["required"].([]any); ok {
		into["required"] = slices.Concat(required, more)
	}
}

func (s *sampler) object(fields object, nth int) object {
	properties, _ := fields["properties"].(object)
	required, _ := fields["required"].([]any)
	value := object{}
	for _, name := range required {
		value[text(name)] = s.value(properties[text(name)], nth)
	}
	return value
}

func (s *sampler) array(fields object) []any {
	items := []any{}
	tuple, _ := fields["prefixItems"].([]any)
	if older, ok := fields["items"].([]any); ok {
		tuple = older
	}
	for _, schema := range tuple {
		items = append(items, s.value(schema, 0))
	}
	for least, _ := fields["minItems"].(float64); float64(len(items)) < least && s.budget > 0; {
		items = append(items, s.value(fields["items"], len(items)))
	}
	return items
}

// sampleNumber returns the least value allowed, or the nth after it.
func sampleNumber(fields object, whole bool, nth int) float64 {
	bound := func(key string, otherwise float64) float64 {
		if n, ok := fields[key].(float64); ok {
			return n
		}
		return otherwise
	}
	above, below := bound("exclusiveMinimum", math.Inf(-1)), bound("exclusiveMaximum", math.Inf(1))
	low, high := max(bound("minimum", above), above), min(bound("maximum", below), below)
	step := bound("multipleOf", 0)
	if step <= 0 {
		if !whole && high-low <= 1 {
			return (low + high) / 2
		}
		step = 1
	}
	if math.IsInf(low, -1) {
		low = min(1, high-step)
	}
	n := math.Ceil(low / step)
	if n*step <= above {
		n++
	}
	return min((n+float64(nth))*step, math.MaxFloat64)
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
