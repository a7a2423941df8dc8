// Answers each line of its input with a line of what examine.mjs says.

import { createInterface } from "node:readline";
import { examine } from "./examine.mjs";

for await (const line of createInterface(process.stdin)) console.log(JSON.stringify(await examine(JSON.parse(line))));
