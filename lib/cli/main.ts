#!/usr/bin/env node
import { cacheBytecode } from '../local/bytecode-cache';
import { optimiseLater } from '../local/optimiser';
import { builtFile, bytecodeFolder } from '../local/package-files';

// `run` and `dev` have bundles of their own, so that they do not pay to parse the other commands and the AWS SDK.
const command = process.argv[2];
const bundle = builtFile(command === 'run' || command === 'dev' ? `${command}-command.js` : 'commands.js');
// It slows the start a little, which a single run would not make up for.
if (command === 'dev') optimiseLater();
cacheBytecode(bytecodeFolder(), (file) => file === bundle);
require(bundle);
