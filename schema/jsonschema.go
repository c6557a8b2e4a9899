package schema

import _ "embed"

var (
	//go:embed event.schema.json
	eventJSONSchema string
	//go:embed outcome.schema.json
	outcomeJSONSchema string
)

// EventJSONSchema returns the JSON Schema (draft 2020-12) of an [Event]. It
// accepts the fields, types and states that later releases add.
func EventJSONSchema() string { return eventJSONSchema }

// OutcomeJSONSchema returns the JSON Schema (draft 2020-12) of an [Outcome]. It
// accepts the fields, types and results that later releases add.
func OutcomeJSONSchema() string { return outcomeJSONSchema }
