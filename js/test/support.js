// What the browser tests and benchmarks share: Chromium on a local page, and the example programs.
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import {fileURLToPath} from 'node:url';
import {chromium} from 'playwright-core';
import {run} from '../src/index.js';

export const root = fileURLToPath(new URL('../..', import.meta.url));
process.env.GLC_BINARY ||= path.join(root, 'target/debug/glc');

export const glc = (...args) =>
  execFileSync(process.env.GLC_BINARY, args, {encoding: 'utf8', maxBuffer: 1 << 28, stdio: ['ignore', 'pipe', 'pipe']});

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'glc-test-'));
process.on('exit', () => fs.rmSync(scratch, {recursive: true}));

export const scratchFolder = () => fs.mkdtempSync(path.join(scratch, path.sep));

/** Serves `js/` at the root and `built` under `/built`. WebGPU needs a secure origin, which localhost is. */
export async function openPage(built) {
  const server = http.createServer(({url}, response) => {
    const name = path.normalize(decodeURIComponent(url));
    const file = name.startsWith('/built/') ? path.join(built, name.slice(7)) : path.join(root, 'js', name);
    response.setHeader('content-type', name === '/' ? 'text/html' : 'text/javascript');
    response.end(name !== '/' && fs.existsSync(file) ? fs.readFileSync(file) : '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const executablePath = process.env.CHROMIUM ??
    process.env.PATH.split(path.delimiter).map(folder => path.join(folder, 'chromium')).find(fs.existsSync);
  const quiet = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-gpu-shader-disk-cache'];
  const software = ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader'];
  const browser = await chromium.launch({executablePath, args: [...quiet, ...software]});
  const page = await browser.newPage();
  await page.goto(`http://localhost:${server.address().port}/`);
  return {page, close: () => browser.close().finally(() => server.close())};
}

export async function loadTensorFlow(page, version) {
  for (const part of ['core', 'backend-webgl']) {
    await page.addScriptTag({url: `/node_modules/@tensorflow/tfjs-${part}/dist/tf-${part}.js`});
  }
  await page.evaluate(async version => {
    tf.env().setFlags({WEBGL_VERSION: version, WEBGL_CPU_FORWARD: false, SOFTWARE_WEBGL_ENABLED: true});
    if (!await tf.setBackend('webgl')) throw new Error(`there is no WebGL ${version}`);
  }, version);
}

/** A tensor's values. Files and generators go through a kernel that only copies them. */
async function valuesOf(tensor, shape, folder) {
  const listed = tensor.data ?? tensor;
  if (typeof listed !== 'object' || Array.isArray(listed)) return [listed].flat(Infinity).map(Number);
  const {file, fill, range, random, dtype} = tensor;
  const inputs = {x: {shape, dtype, fill, range, random, file: file && path.join(folder, file)}};
  return [...(await run({variableNames: ['x'], outputShape: shape, userCode: 'void main() { setOutput(getXAtOutCoords()); }', inputs})).data];
}

/** Each case of each kernel in `folder`, on each of its targets, once `emit` is built into `built`. */
export async function* examples(folder, built, emit, target) {
  const files = fs.readdirSync(folder, {recursive: true}).filter(file => file.endsWith('.json') && path.dirname(file) !== 'shaders').sort();
  glc('build', ...files.map(file => path.join(folder, file)), '-o', built, `--emit=${emit},manifest`, ...(target ? ['--target', target] : []));
  for (const file of files) {
    const program = JSON.parse(fs.readFileSync(path.join(folder, file), 'utf8'));
    const name = program.name ?? path.basename(file, '.json');
    const named = Object.entries(program.cases ?? {}).map(([key, own]) => [`${name}.${key}`, {...program, ...own, inputs: {...program.inputs, ...own.inputs}}]);
    for (const [title, example] of [...(program.expected ? [[name, program]] : []), ...named]) {
      for (const each of target ? [target] : program.targets ?? ['webgl2']) {
        const manifest = JSON.parse(fs.readFileSync(path.join(built, `${title}.${each}.manifest.json`), 'utf8'));
        const tensors = manifest.textures ?? manifest.compute.buffers;
        const here = path.dirname(path.join(folder, file));
        const inputs = {};
        for (const {input, shape} of tensors.filter(({input}) => input)) inputs[input] = await valuesOf(example.inputs[input], shape, here);
        const {atol = 1e-4, rtol = 1e-3} = example.expected;
        const data = await valuesOf(example.expected, tensors.find(({name}) => name === manifest.result).shape, here);
        yield {stem: `${title}.${each}`, file: path.join(folder, file), program: example, target: each, manifest, inputs, expected: {data, atol, rtol}};
      }
    }
  }
}

export function assertMatches(actual, {data, atol, rtol}) {
  assert.equal(actual.length, data.length);
  const wrong = data.findIndex((wanted, at) =>
    !(Object.is(actual[at], wanted) || (Number.isFinite(wanted) && Math.abs(actual[at] - wanted) <= atol + rtol * Math.abs(wanted))));
  assert.equal(wrong, -1, `element ${wrong} is ${actual[wrong]}, not ${data[wrong]}`);
}
