// Usage: node benches/run.js [NAME...]    Prints table rows: the work, glc, its peer or baseline, and the ratio.
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import {createInterface} from 'node:readline';
import {setTimeout as sleep} from 'node:timers/promises';
import {root} from '../js/test/support.js';
import {api} from './api.js';
import {browserCorpus} from './browser.js';
import {lygia, picture, transitions} from './hosts.js';
import {kernels} from './kernels.js';
import {GLC, corpusFiles, fileOf, folderOf, footprint, median, race, report} from './measure.js';
import {optimizer} from './optimizer.js';
import {phone} from './phone.js';
import {plant} from './plant.js';
import {crossCheck, reference} from './reference.js';

const shaderOf = file => file.replace(/json$/, 'frag');
const doubling = shape => ({variableNames: ['x'], outputShape: shape, userCode: 'void main() { setOutput(2.0 * getXAtOutCoords()); }'});

function peers() {
  const files = corpusFiles();
  const [one, folder] = [files.find(file => file.includes('MatMulPacked')), path.dirname(files[0])];
  report('check, one kernel : glslangValidator', ...race(101, [GLC, 'check', one], ['glslangValidator', shaderOf(one)]));
  report('check, the corpus : glslangValidator', ...race(21, [GLC, 'check', folder], ['sh', '-c', `glslangValidator '${folder}'/*.frag`]));
  report('run, one kernel : a bare EGL draw', ...race(31, [GLC, 'run', one], [path.join(root, 'target/release/bare_egl')]));
  for (const [work, runs, command, target] of [['one kernel', 11, 'run', one], ['the corpus', 3, 'test', folder]]) {
    const on = gpu => [GLC, command, target, `--gpu=${gpu}`];
    const [engine, driver, peer] = race(runs, on('reference'), on('llvmpipe'), [process.env.REPLAY, target]);
    report(`${command}, ${work}, reference : TensorFlow.js`, engine, peer);
    report(`${command}, ${work}, llvmpipe : TensorFlow.js`, driver, peer);
  }
}

async function watch(...flags) {
  const file = fileOf({outputShape: [1], userCode: 'void main() { setOutput(0.0); }'});
  const glc = spawn(GLC, ['run', file, '--watch', '--format=json', ...flags], {stdio: ['ignore', 'pipe', 'ignore']});
  const lines = createInterface(glc.stdout);
  await once(lines, 'line');
  const times = [];
  for (let value = 1; value <= 21; value++) {
    await sleep(100);
    const started = performance.now();
    fs.writeFileSync(`${file}.swap`, JSON.stringify({outputShape: [1], userCode: `void main() { setOutput(${value}.0); }`}));
    fs.renameSync(`${file}.swap`, file);
    const [line] = await once(lines, 'line');
    if (JSON.parse(line).data[0] !== value) throw new Error(`a stale result: ${line}`);
    times.push(performance.now() - started);
  }
  glc.kill();
  console.log(`| from a save to the result | ${median(times).toFixed(1)} ms |`);
}

const browserWatch = () => watch('--browser=chromium');

async function scale() {
  const compare = async (work, small, large) => {
    const [a, b] = [await footprint(...small), await footprint(...large)];
    report(`${work}, time`, a.ms, b.ms);
    report(`${work}, memory`, a.megabytes, b.megabytes, 'MiB');
  };
  const suite = count => folderOf(Array.from({length: count}, (_, n) => ({outputShape: [4], userCode: `void main() { setOutput(${n}.0); }`, expected: {fill: n}})));
  await compare('test, 1,000 : 10,000 programs', ['test', suite(1000)], ['test', suite(10_000)]);

  const folder = folderOf({small: doubling([1295, 1295]), large: doubling([4096, 4096])});
  const roundTrip = name => {
    const [program, data] = ['json', 'npy'].map(extension => path.join(folder, `${name}.${extension}`));
    execFileSync(GLC, ['run', program, '--input=x=random', '-o', data]);
    return ['run', program, `--input=x=${data}`, '-o', path.join(folder, 'out.npy')];
  };
  await compare('.npy in and out, 1295x1295 : 4096x4096', roundTrip('small'), roundTrip('large'));

  const repeated = repeat => ['run', fileOf({inputs: {x: {fill: 0}}, passes: [{name: 'p', ...doubling([512, 512]), repeat, feedback: 'x'}]})];
  await compare('512x512, 10 : 1,000 repeats', repeated(10), repeated(1000));
}

function sanitizer() {
  const product = {
    variableNames: ['a', 'b'], outputShape: [512, 512], inputs: {a: {random: {}}, b: {random: {seed: 1}}},
    userCode: 'void main() { ivec2 c = getOutputCoords(); float s; for (int k = 0; k < 512; k++) s += getA(c.x, k) * getB(k, c.y); setOutput(sqrt(s)); }',
  };
  const folder = folderOf({product, double: {...doubling([2048, 2048]), inputs: {x: {random: {}}}}});
  for (const file of [path.join(root, 'programs/convolution.json'), path.join(folder, 'product.json'), path.join(folder, 'double.json')]) {
    report(`${path.basename(file, '.json')}, plain : sanitized`, ...race(3, [GLC, 'run', file, '--gpu=reference'], [GLC, 'run', file, '--gpu=reference', '--sanitize']));
  }
}

function engines() {
  const folder = path.join(root, 'benches/engines');
  const files = fs.readdirSync(folder, {recursive: true}).filter(name => name.endsWith('.json')).map(name => path.join(folder, name));
  execFileSync(GLC, ['bench', ...files, '--engine=fragment,compute', '--gpu=hardware'], {stdio: 'inherit'});
}

const all = {peers, kernels, reference, crossCheck, watch, browserCorpus, browserWatch, scale, api, sanitizer, plant, engines, optimizer, transitions, lygia, picture, ...phone};
const has = {browserCorpus: process.env.CORPUS && process.env.REPLAY, peers: process.env.CORPUS && process.env.REPLAY, plant: process.env.CORPUS, phoneCorpus: process.env.CORPUS, engines: !JSON.parse(execFileSync(GLC, ['info', '--format=json'])).software};
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(all)) {
  console.log(`\n${name}${name in has && !has[name] ? ': left out; docs/performance.md says what it needs' : ''}`);
  if (!(name in has) || has[name]) await all[name]();
}
