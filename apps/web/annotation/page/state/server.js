// Requests to the server. Addresses are relative, so that they carry the page's token.

const STOPPED = "the server does not answer. All that was saved is safe: run sspx annotate again, and open its address";

/** The response to a request, or an error with the server's own words. */
export async function ask(address, body) {
  const posting = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, body === undefined ? {} : posting).catch(stopped);
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Error(isJson ? (await response.json()).error : await response.text());
}

export async function askJson(address, body) {
  return (await ask(address, body)).json().catch(stopped);
}

/** The messages of a response that has one on each line, as they arrive. */
export async function* messages(address, body) {
  const reader = (await ask(address, body)).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(stopped);
    if (done) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.error) throw new Error(message.error);
      yield message;
    }
  }
}

function stopped() {
  throw new Error(STOPPED);
}
