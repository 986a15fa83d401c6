// One turn of an AI SDK chat that remembers earlier runs. It needs `quoth serve`, and its key in QUOTH_KEY.
//
//   npx tsx examples/ai.ts --url http://127.0.0.1:8080/v1 --model NAME "I'm allergic to walnuts."
//   npx tsx examples/ai.ts --url http://127.0.0.1:8080/v1 --model NAME "What can't I eat?"

import { parseArgs } from "node:util";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { streamText, wrapLanguageModel } from "ai";
import { Memory } from "quoth";
import { quothMiddleware } from "quoth/ai";

const { values, positionals } = parseArgs({
  options: {
    url: { type: "string" },
    model: { type: "string" },
    server: { type: "string" },
    user: { type: "string", default: "me" },
  },
  allowPositionals: true,
});
if (!values.url || !values.model || !positionals.length) {
  console.error("usage: ai.ts --url URL --model NAME [--server HOST:PORT] [--user NAME] MESSAGE");
  process.exit(2);
}

const memory = Memory.connect(values.server);
const provider = createOpenAICompatible({ name: "chat", baseURL: values.url, apiKey: process.env.OPENAI_API_KEY });
const model = wrapLanguageModel({ model: provider(values.model), middleware: quothMiddleware(memory) });

const result = streamText({
  model,
  prompt: positionals.join(" "),
  providerOptions: { quoth: { scope: values.user } },
  onError: ({ error }) => {
    console.error(String(error));
    process.exitCode = 1;
  },
});
for await (const piece of result.textStream) process.stdout.write(piece);
console.log();
memory.close();
