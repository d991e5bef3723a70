// The agent's other tests run the starter that is for this machine's processor.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { starterFor } from '../../lib/agent/aws/starter';
import { pythonEnvironment, run } from '../support/tools';

/** Loads an Arm executable as Linux would, with these arguments and variables, and prints its system calls. Each fails. */
const EMULATE = `
import json, struct, sys
from unicorn import UC_ARCH_ARM64, UC_HOOK_INTR, UC_MODE_ARM, Uc, arm64_const as arm

program, (arguments, variables) = bytes.fromhex(sys.argv[1]), json.loads(sys.argv[2])
machine, _, entry, segments = struct.unpack_from("<HIQQ", program, 18)
_, _, offset, address, _, size = struct.unpack_from("<IIQQQQ", program, segments)
cpu = Uc(UC_ARCH_ARM64, UC_MODE_ARM)
cpu.mem_map(address, 0x10000)
cpu.mem_write(address, program[offset : offset + size])

STACK = 0x800000
texts = dict(enumerate(arguments + variables, 1))
words = [len(arguments), *list(texts)[: len(arguments)], 0, *list(texts)[len(arguments) :], 0]
cpu.mem_map(STACK, 0x1000)
cpu.mem_write(STACK, struct.pack(f"<{len(words)}Q", *words))
cpu.reg_write(arm.UC_ARM64_REG_SP, STACK)
cpu.reg_write(arm.UC_ARM64_REG_X2, STACK)

def list_at(at):
    word = at and struct.unpack("<Q", cpu.mem_read(at, 8))[0]
    return [texts[word], *list_at(at + 8)] if word else []

calls = []
def on_call(*_):
    number, a, b, c = (cpu.reg_read(getattr(arm, f"UC_ARM64_REG_X{n}")) for n in (8, 0, 1, 2))
    calls.append(["execve", texts[a], list_at(b), list_at(c)] if number == 221 else [{93: "exit"}[number], a])

cpu.hook_add(UC_HOOK_INTR, on_call)
cpu.emu_start(entry, address + size)
print(json.dumps({"isArm": machine == 183, "calls": calls}))
`;

test('on an emulated Arm processor, the starter runs its program with the variables as arguments', async () => {
  const python = join(await pythonEnvironment('emulator', join(__dirname, 'requirements.txt')), 'python');
  const given = JSON.stringify([
    ['/start', '/loader', 'node'],
    ['A=1', 'LD_PRELOAD=x'],
  ]);
  expect(JSON.parse(await run(python, ['-c', EMULATE, starterFor('arm64').toString('hex'), given]))).toEqual({
    isArm: true,
    calls: [
      ['execve', '/loader', ['/loader', 'node', '/start', 'A=1', 'LD_PRELOAD=x'], []],
      ['exit', 127],
    ],
  });
});
