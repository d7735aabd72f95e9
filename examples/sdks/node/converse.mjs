// @ts-check
// Holds streamed tool conversations with racehunt serve, then drops a result.
// Usage: node converse.mjs URL
import assert from "node:assert/strict";
import Anthropic from "@anthropic-ai/sdk";

const client = new Anthropic({ baseURL: process.argv[2], apiKey: "none" });

/** @type {Anthropic.Tool} */
const read = {
  name: "read",
  input_schema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};

/** @type {Set<string>} */
const seen = new Set();

/**
 * @param {Anthropic.ToolUnion[]} tools
 * @param {boolean} drop whether to leave out the first result
 * @returns {Promise<void>}
 */
async function converse(tools, drop) {
  /** @type {Anthropic.MessageParam[]} */
  const messages = [{ role: "user", content: "Go." }];
  for (let cuts = 0; ; ) {
    /** @type {Anthropic.Message} */
    let reply;
    try {
      reply = await client.messages.stream({ model: "m", max_tokens: 1024, tools, messages }).finalMessage();
    } catch (error) {
      if ((error instanceof Anthropic.APIError && error.status) || ++cuts > 10) throw error;
      seen.add("cut");
      continue;
    }
    if (reply.stop_reason === "end_turn") return;
    seen.add(String(reply.stop_reason));
    // Its calls are not to be run, so the reply is not kept.
    if (reply.stop_reason === "max_tokens" || reply.stop_reason === "refusal") continue;
    messages.push({ role: "assistant", content: reply.content });
    for (const block of reply.content) {
      seen.add(block.type);
      if (block.type !== "tool_use") continue;
      seen.add(block.name);
      if (block.name === "read") assert.deepEqual(block.input, { path: "example" });
      if (!drop) messages.push({ role: "user", content: [{ type: "tool_result", tool_use_id: block.id, content: "ok" }] });
      drop = false;
    }
  }
}

for (let i = 0; i < 40; i++) {
  await converse([read, { type: "web_search_20250305", name: "web_search" }], false);
}
for (const what of ["read", "no_such_tool", "server_tool_use", "web_search_tool_result", "pause_turn", "cut", "max_tokens", "refusal"]) {
  assert.ok(seen.has(what), `never met ${what}`);
}

await assert.rejects(converse([read], true), (/** @type {unknown} */ error) => {
  assert.ok(error instanceof Anthropic.BadRequestError);
  assert.match(error.message, /`tool_use` ids were found without `tool_result` blocks immediately after: toolu_/);
  return true;
});
