import {existsSync} from 'node:fs';
import {createRequire} from 'node:module';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';

const {resolve} = createRequire(import.meta.url);

/** Where a tarball keeps the binary of the machine that packed it. */
export const nativeFolder = `native/${process.platform}-${process.arch}`;
/** The package that holds the binary for this machine, if the tarball is from another. */
export const platformPackage = `glc-toolchain-${process.platform}-${process.arch}`;

/** @param {string} specifier */
function find(specifier) {
  try {
    return resolve(specifier);
  } catch {
    return undefined;
  }
}

const bundled = join(fileURLToPath(import.meta.url), '../..', nativeFolder, 'glc');
const installed = existsSync(bundled) ? bundled : find(`${platformPackage}/glc`);
const tsx = find('tsx/package.json');

/**
 * Launches are alike if their keys are.
 * @typedef {{binary: string, env: Record<string, string | undefined>, key: string}} Launch
 */

/** @type {Launch | undefined} */
let last;

/**
 * How to start glc now: `GLC_BINARY` or else the installed binary, told of this Node.js and its TypeScript loader.
 * @returns {Launch}
 */
export function launch() {
  // Each call comes here, and this takes half the time of a copy.
  const key = Object.getOwnPropertyNames(process.env).map(name => `${name}=${process.env[name]}`).join('\0');
  if (last?.key === key) return last;
  const binary = process.env.GLC_BINARY || installed;
  if (binary) return last = {binary, env: {GLC_NODE: process.execPath, GLC_TSX: tsx, ...process.env}, key};
  const advice = 'build glc from its source, as its README says, and set GLC_BINARY to its path';
  throw new Error(`there is no glc binary for this machine, as ${platformPackage} is not installed; ${advice}`);
}
