// The npm API against the command line. Each side is a whole process, so the API's figures include Node.js.
import {execFileSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {GLC, folderOf, footprintOf, median, race, report} from './measure.js';

const API = new URL('../js/src/index.js', import.meta.url);
const doubling = (shape, offset) => ({variableNames: ['x'], outputShape: shape, userCode: `void main() { setOutput(2.0 * getXAtOutCoords() + ${offset}.0); }`});

/** The command that runs `body` with the API's `run`. */
function script(body) {
  const file = path.join(folderOf({}), 'script.mjs');
  fs.writeFileSync(file, `import fs from 'node:fs';\nimport {run} from '${API}';\n${body}`);
  return [process.execPath, file];
}

function smallCalls(gpu) {
  const programs = Array.from({length: 1000}, (_, n) => ({...doubling([4], n), inputs: {x: [1, 2, 3, 4]}, expected: [2, 4, 6, 8].map(x => x + n)}));
  const calls = script(`for (const program of ${JSON.stringify(programs)}) {
    const {data} = await run(program, {gpu: '${gpu}'});
    if (String(data) !== String(program.expected)) throw new Error('a wrong result');
  }`);
  const command = [GLC, 'test', folderOf(programs), `--gpu=${gpu}`];
  const [parallel, serial, ours] = race(gpu === 'reference' ? 5 : 1, command, [...command, '--jobs=1'], calls);
  report(`1,000 programs on ${gpu}, glc test : run calls`, parallel, ours);
  report(`1,000 programs on ${gpu}, glc test --jobs 1 : run calls`, serial, ours);
}

async function largeTensor(gpu) {
  const side = 4096;
  const program = doubling([side, side], 1);
  const folder = folderOf({p: program});
  const [file, data, out] = ['p.json', 'x.npy', 'out.npy'].map(name => path.join(folder, name));
  execFileSync(GLC, ['run', file, '--input=x=random', '-o', data]);
  const command = [GLC, 'run', file, `--input=x=${data}`, '-o', out, `--gpu=${gpu}`];
  const call = script(`
    const bytes = fs.readFileSync(${JSON.stringify(data)});
    const x = new Float32Array(bytes.buffer, bytes.length - 4 * ${side ** 2});
    const {data} = await run(${JSON.stringify(program)}, {inputs: {x: {shape: [${side}, ${side}], data: x}}, gpu: '${gpu}'});
    if (data.at(-1) !== Math.fround(2 * x.at(-1) + 1)) throw new Error('a wrong result');`);
  const [theirs, ours] = [[], []];
  for (let turn = 0; turn < 3; turn++) {
    theirs.push(await footprintOf(...command));
    ours.push(await footprintOf(...call));
  }
  for (const [key, what, unit] of [['ms', 'time', 'ms'], ['megabytes', 'memory', 'MiB']]) {
    report(`4096x4096 on ${gpu}, .npy in and out : run call, ${what}`, ...[theirs, ours].map(runs => median(runs.map(run => run[key]))), unit);
  }
}

export async function api() {
  for (const gpu of ['reference', 'llvmpipe']) {
    smallCalls(gpu);
    await largeTensor(gpu);
  }
}
