#!/usr/bin/env node
import {spawn} from 'node:child_process';
import {constants} from 'node:os';
import {launch} from '../src/binary.js';

/** @param {unknown} error */
function giveUp(error) {
  console.error(`glc: ${error instanceof Error ? error.message : error}`);
  process.exit(3);
}

try {
  const {binary, env} = launch();
  const child = spawn(binary, process.argv.slice(2), {stdio: 'inherit', env});
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) process.on(signal, () => child.kill(signal));
  child.on('error', giveUp);
  child.on('exit', (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
} catch (error) {
  giveUp(error);
}
