// Just enough of WebAssembly's binary format to write one function.
//
// An instruction is a function from its operands to nested lists of bytes, so `i32.add(get(a), i32.const(4))` reads
// like the text format's `(i32.add (local.get $a) (i32.const 4))`. Opcodes are from the WebAssembly 2.0 standard.

const unsigned = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...unsigned(n >>> 7)]);
const signed = (n) => (n >= -64 && n < 64 ? [n & 127] : [(n & 127) | 128, ...signed(n >> 7)]);
const flatten = (code) => code.flat(Number.POSITIVE_INFINITY);
const list = (items) => [unsigned(items.length), items];
const sized = (code) => list(flatten(code));
const name = (text) => list([...new TextEncoder().encode(text)]);

const scalar =
  (opcode) =>
  (...operands) => [operands, opcode];
const vector = (opcode) => scalar([0xfd, unsigned(opcode)]);
const access =
  (opcode) =>
  (offset, ...operands) => [vector(opcode)(operands), 0, unsigned(offset)];

export const get = (local) => [0x20, unsigned(local)];
export const set = (local, value) => [value, 0x21, unsigned(local)];

export const i32 = { const: (n) => [0x41, signed(n)], add: scalar(0x6a) };
export const v128 = { load: access(0), load16x4_s: access(3), load32_splat: access(9), store: access(11) };
export const i16x8 = { narrow_i32x4_s: vector(133) };
export const i32x4 = {
  const: (n) => vector(17)(i32.const(n)),
  shr_s: vector(172),
  add: vector(174),
  mul: vector(181),
  min_s: vector(182),
  max_s: vector(184),
  dot_i16x8_s: vector(186),
};
export const f32x4 = {
  const: (x) => vector(19)([0x43, ...new Uint8Array(Float32Array.of(x).buffer)]),
  add: vector(228),
  mul: vector(230),
  pmin: vector(234),
  pmax: vector(235),
};

/** `local += amount` */
export const advance = (local, amount) => set(local, i32.add(get(local), amount));

const [LOOP, NO_RESULT, BRANCH_IF, END, I32, V128] = [0x03, 0x40, 0x0d, 0x0b, 0x7f, 0x7b];

/** Run the body `times` times, and at least once, counting down in a local. */
export const repeat = (counter, times, ...body) => [
  set(counter, times),
  [LOOP, NO_RESULT, body, advance(counter, i32.const(-1)), get(counter), BRANCH_IF, 0, END],
];

/** Compile a function on a memory. Its locals are numbered: integer parameters, then integers, then vectors. */
export function assemble(memory, { parameters, integers, vectors }, body) {
  const section = (id, entry) => [id, sized(list([entry]))];
  const locals = list([
    [integers, I32],
    [vectors, V128],
  ]);
  const module = [
    [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0], // "\0asm", version 1
    section(1, [0x60, list(Array(parameters).fill(I32)), list([])]), // a type of function, with no result
    section(2, [name("host"), name("memory"), 0x02, 0, 0]), // import a memory of any size
    section(3, [0]), // one function of that type
    section(7, [name("run"), 0x00, 0]), // export it
    section(10, sized([locals, body, END])),
  ];
  const compiled = new WebAssembly.Module(Uint8Array.from(flatten(module)));
  return new WebAssembly.Instance(compiled, { host: { memory } }).exports.run;
}
