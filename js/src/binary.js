import {createRequire} from 'node:module';

const {resolve} = createRequire(import.meta.url);

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-arm64', 'darwin-x64', 'win32-x64'];
const platform = `${process.platform}-${process.arch}`;

/** @param {string} platform */
export const packageFor = platform => `glc-toolchain-${platform}`;
/** @param {string} system */
export const binaryName = system => (system === 'win32' ? 'glc.exe' : 'glc');

/** @param {string} specifier */
function find(specifier) {
  try {
    return resolve(specifier);
  } catch {
    return undefined;
  }
}

const installed = find(`${packageFor(platform)}/${binaryName(process.platform)}`);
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
  const cause = PLATFORMS.includes(platform)
    ? `the package ${packageFor(platform)} is not installed. Install it, or install again without \`--omit=optional\`; on Linux it needs glibc`
    : `there is no binary for ${platform}, only for ${PLATFORMS.join(', ')}`;
  throw new Error(`${cause}. You can also build glc from its source, and set GLC_BINARY to its path`);
}
