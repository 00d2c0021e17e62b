// Lets a test see the glc processes that the API starts.
import fs from 'node:fs';
import path from 'node:path';
import {scratchFolder} from './support.js';

/** A script that does `first`, and then becomes glc. */
export function wrapper(first = '') {
  const file = path.join(scratchFolder(), 'glc');
  fs.writeFileSync(file, `#!/bin/sh\n${first}\nexec '${process.env.GLC_BINARY}' "$@"\n`, {mode: 0o755});
  return file;
}

export function setEnv(context, name, value) {
  const before = process.env[name];
  process.env[name] = value;
  context.after(() => (before === undefined ? delete process.env[name] : process.env[name] = before));
}

/** Gives a function that lists the ids of the processes started from now on. */
export function watchProcesses(context) {
  const log = path.join(scratchFolder(), 'ids');
  fs.writeFileSync(log, '');
  setEnv(context, 'GLC_BINARY', wrapper(`echo $$ >>'${log}'`));
  return () => fs.readFileSync(log, 'utf8').split('\n').filter(Boolean).map(Number);
}
