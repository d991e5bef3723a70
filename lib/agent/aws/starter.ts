// An image's variables are meant for its own programs. Given to the agent, LD_PRELOAD or NODE_OPTIONS would break it
// before it ran a line, and the task definition cannot unset them without taking them from the steps too. So the first
// program must be one that no loader touches. The Node image has none that can start another, and this one is a dozen
// instructions, so it is written out here instead of being pulled in a further image.
//
// `start PROGRAM ARGUMENT...` runs PROGRAM with no variables. After the arguments it gets the starter's own path, and
// then each variable as NAME=VALUE. Linux lays out a new process's arguments and variables as two lists with a null
// between them, so overwriting that null joins them.

const X64 = [
  '58', //         pop  rax                   the number of arguments
  '5a', //         pop  rdx                   the starter's path
  '488954c4f8', // mov  [rsp+rax*8-8], rdx    over the null
  '488b3c24', //   mov  rdi, [rsp]            the program
  '4889e6', //     mov  rsi, rsp              its arguments
  '31d2', //       xor  edx, edx              no variables
  'b83b000000', // mov  eax, 59               execve
  '0f05', //       syscall
  'bf7f000000', // mov  edi, 127
  'b83c000000', // mov  eax, 60               exit
  '0f05', //       syscall
];

const ARM64 = [
  'e30340f9', // ldr  x3, [sp]                the number of arguments
  'e40740f9', // ldr  x4, [sp, 8]             the starter's path
  'e1230091', // add  x1, sp, 8
  '247823f8', // str  x4, [x1, x3, lsl 3]     over the null
  'e1430091', // add  x1, sp, 16              the program's arguments
  '200040f9', // ldr  x0, [x1]                the program
  '020080d2', // mov  x2, 0                   no variables
  'a81b80d2', // mov  x8, 221                 execve
  '010000d4', // svc  0
  'e00f80d2', // mov  x0, 127
  'a80b80d2', // mov  x8, 93                  exit
  '010000d4', // svc  0
];

const MACHINES = { x64: { id: 62, code: X64 }, arm64: { id: 183, code: ARM64 } };

const ADDRESS = 0x40_0000;
const [HEADER_BYTES, SEGMENT_BYTES] = [64, 56];

/** Little-endian numbers, each with its width in bytes. */
function fields(...all: [width: number, value: number][]): Buffer {
  return Buffer.concat(
    all.map(([width, value]) => {
      const bytes = Buffer.alloc(8);
      bytes.writeBigUInt64LE(BigInt(value));
      return bytes.subarray(0, width);
    }),
  );
}

function segment(type: number, flags: number, address: number, size: number): Buffer {
  return fields([4, type], [4, flags], [8, 0], [8, address], [8, address], [8, size], [8, size], [8, 0x1_0000]);
}

/** The starter, as a static ELF executable. */
export function starterFor(architecture: keyof typeof MACHINES): Buffer {
  const machine = MACHINES[architecture];
  const code = Buffer.from(machine.code.join(''), 'hex');
  const codeAt = HEADER_BYTES + 2 * SEGMENT_BYTES;
  const [executable, version, load, stack, readAndRun, readAndWrite] = [2, 1, 1, 0x6474e551, 5, 6];
  return Buffer.concat([
    // ELF, 64 bits, little-endian. It is in hex because this code goes into a template, where control characters are unsafe.
    Buffer.from('7f454c46020101'.padEnd(32, '0'), 'hex'),
    fields([2, executable], [2, machine.id], [4, version], [8, ADDRESS + codeAt], [8, HEADER_BYTES], [8, 0], [4, 0]),
    fields([2, HEADER_BYTES], [2, SEGMENT_BYTES], [2, 2], [6, 0]),
    segment(load, readAndRun, ADDRESS, codeAt + code.length),
    segment(stack, readAndWrite, 0, 0),
    code,
  ]);
}

/** The variables that the starter was given, out of the arguments that it passed on. */
export function variablesIn(args: readonly string[]): Record<string, string> {
  return Object.fromEntries(args.flatMap((text) => (text.includes('=') ? [text.split(/=(.*)/s, 2)] : [])));
}
