import {createRequire} from 'node:module';

/** The package that holds the native binary for this machine. */
export const platformPackage = `glc-toolchain-${process.platform}-${process.arch}`;

/** The path of the `glc` binary: `GLC_BINARY` if it is set, and else the one that npm installed. */
export function binaryPath() {
  try {
    return process.env.GLC_BINARY || createRequire(import.meta.url).resolve(`${platformPackage}/glc`);
  } catch (cause) {
    const advice = 'build glc from its source, as its README says, and set GLC_BINARY to its path';
    throw new Error(`there is no glc binary for this machine, as ${platformPackage} is not installed; ${advice}`, {cause});
  }
}
