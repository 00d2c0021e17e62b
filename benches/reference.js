// The reference engine against llvmpipe, and what it costs to check a driver with it.
import {execFileSync} from 'node:child_process';
import {KERNELS, programOf} from './kernels.js';
import {GLC, fileOf, median, race, report} from './measure.js';

const ROUNDS = 3;
const picture = [1024, 1024];

const BRANCHES = `void main() {
  int n = 1 + int(getAAtOutCoords() * 1000.0), steps = 0;
  for (int i = 0; i < 24; i++) {
    if (n == 1) break;
    if (n % 2 == 0) n /= 2;
    else if (n > 5000) n -= 4999;
    else n = 3 * n + 1;
    steps++;
  }
  setOutput(float(steps + n));
}`;

const WAVES = `void main() {
  float x = getAAtOutCoords(), s = 0.0;
  for (int k = 1; k <= 8; k++) s += sin(float(k) * x) * exp(-float(k) * x);
  setOutput(s);
}`;

function files() {
  const kernels = {...KERNELS, 'branches': [false, picture, [picture], BRANCHES], 'sin and exp': [false, picture, [picture], WAVES]};
  return Object.entries(kernels).map(([name, kernel]) => [name, fileOf(programOf(kernel))]);
}

export function reference() {
  const kernelMs = (file, gpu) => JSON.parse(execFileSync(GLC, ['bench', file, `--gpu=${gpu}`, '--format=json'])).kernelMs.median;
  const ratios = files().map(([name, file]) => {
    const rounds = Array.from({length: ROUNDS}, () => ['reference', 'llvmpipe'].map(gpu => kernelMs(file, gpu)));
    const [ours, theirs] = [0, 1].map(side => median(rounds.map(round => round[side])));
    report(name, ours, theirs);
    return theirs / ours;
  });
  console.log(`geometric mean: ${(ratios.reduce((a, b) => a * b) ** (1 / ratios.length)).toFixed(2)}`);
}

export function crossCheck() {
  for (const [name, file] of files()) {
    const run = [GLC, 'run', file, '--gpu=llvmpipe'];
    report(`${name}, unchecked : checked`, ...race(11, [...run, '--no-cross-check'], run));
  }
}
