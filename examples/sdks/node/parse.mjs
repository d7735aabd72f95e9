// @ts-check
// Asks for structured output through each API's parse helper.
// Usage: node parse.mjs URL
import assert from "node:assert/strict";
import Anthropic from "@anthropic-ai/sdk";
import { jsonSchemaOutputFormat } from "@anthropic-ai/sdk/helpers/json-schema";
import OpenAI from "openai";

const url = process.argv[2];
const anthropic = new Anthropic({ baseURL: url, apiKey: "none" });
const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: "none" });

const schema = /** @type {const} */ ({
  type: "object",
  properties: { day: { type: "string", format: "date" } },
  required: ["day"],
  additionalProperties: false,
});
const want = { day: "2026-01-01" };
const messages = [/** @type {const} */ ({ role: "user", content: "When?" })];
const format = { name: "answer", schema, strict: true };

for (let i = 0; i < 10; i++) {
  const message = await anthropic.messages.parse({
    model: "m",
    max_tokens: 1024,
    messages,
    output_config: { format: jsonSchemaOutputFormat(schema) },
  });
  assert.deepEqual(message.parsed_output, want);

  const completion = await openai.chat.completions.parse({
    model: "m",
    messages,
    response_format: { type: "json_schema", json_schema: format },
  });
  assert.deepEqual(completion.choices[0].message.parsed, want);

  const response = await openai.responses.parse({ model: "m", input: messages, text: { format: { type: "json_schema", ...format } } });
  assert.deepEqual(response.output_parsed, want);
}
assert.ok((await anthropic.messages.countTokens({ model: "m", messages })).input_tokens > 0);
