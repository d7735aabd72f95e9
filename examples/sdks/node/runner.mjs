// @ts-check
// Runs Anthropic's own tool runner, which keeps its history in a thread on the server.
// Usage: node runner.mjs URL plain|streamed|drop
import assert from "node:assert/strict";
import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";

const [baseURL, mode] = process.argv.slice(2);
let requests = 0;
let continued = 0;

/**
 * Counts the requests. In the mode "drop", it loses a result on the way.
 * @type {typeof fetch}
 */
function watch(url, init) {
  const body = JSON.parse(String(init?.body));
  requests++;
  if (body.thread?.type === "continue") continued++;
  const last = body.messages.at(-1)?.content;
  if (mode === "drop" && last?.[0]?.type === "tool_result") last[0] = { type: "text", text: "Lost." };
  return fetch(url, { ...init, body: JSON.stringify(body) });
}

const client = new Anthropic({ baseURL, apiKey: "none", fetch: watch });

const read = betaTool({
  name: "read",
  description: "Reads a file.",
  inputSchema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
  run: ({ path }) => `the text of ${path}`,
});

/** @returns {Promise<string>} how the conversation ended */
async function converse() {
  const runner = client.beta.messages.toolRunner({
    model: "m",
    max_tokens: 1024,
    messages: [{ role: "user", content: "Go." }],
    tools: mode === "drop" ? [read] : [read, { type: "web_search_20250305", name: "web_search" }],
    ...(mode === "streamed" && { stream: true }),
  });
  try {
    return String((await runner.runUntilDone()).stop_reason);
  } catch (error) {
    // The runner does not retry a stream that breaks off.
    if (mode !== "streamed" || (error instanceof Anthropic.APIError && error.status)) throw error;
    return "broken stream";
  }
}

if (mode === "drop") {
  await assert.rejects(converse(), { status: 400, message: /`tool_use` ids were found without `tool_result` blocks/ });
} else {
  /** @type {Record<string, number>} */
  const endings = {};
  for (let i = 0; i < 200; i++) {
    const ending = await converse();
    endings[ending] = (endings[ending] ?? 0) + 1;
  }
  assert.ok(endings.end_turn > 0);
  console.log(endings);
}
assert.ok(continued > 0, "the runner never continued a thread");
console.log(`${requests} requests, of which ${continued} continued a thread`);
