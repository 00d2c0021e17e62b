// Time and memory of whole commands, with the driver's shader cache off.
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import {root, scratchFolder} from '../js/test/support.js';

export const GLC = process.env.GLC_BINARY = path.join(root, 'target/release/glc');
process.env.MESA_SHADER_CACHE_DISABLE = 'true';
process.env.__GL_SHADER_DISK_CACHE = '0';

export const median = values => values.toSorted((a, b) => a - b)[values.length >> 1];

export function report(work, ours, theirs, unit = 'ms') {
  console.log(`| ${work} | ${ours.toFixed(1)} ${unit} | ${theirs.toFixed(1)} ${unit} | ${(theirs / ours).toFixed(2)} |`);
}

/** The median milliseconds of each command. They take turns, so that a busy spell of the machine slows all alike. */
export function race(runs, ...commands) {
  const results = path.join(scratchFolder(), 'times.json');
  const lines = commands.map(words => words.map(word => JSON.stringify(word)).join(' '));
  execFileSync('hyperfine', ['--shell=none', '--runs=1', '--export-json', results, ...Array(runs).fill(lines).flat()], {stdio: 'ignore'});
  const times = JSON.parse(fs.readFileSync(results, 'utf8')).results.map(({mean}) => 1000 * mean);
  return lines.map((_, command) => median(times.filter((_, turn) => turn % lines.length === command)));
}

export const footprint = (...args) => footprintOf(GLC, ...args);

/** Milliseconds, and the sum of the peak megabytes of a process and of each of its descendants. */
export async function footprintOf(command, ...args) {
  const started = performance.now();
  const child = spawn(command, args, {stdio: 'ignore'});
  const peaks = new Map();
  const read = (how, file) => {
    try {
      return how(file, 'utf8');
    } catch {
      return ''; // It has just ended.
    }
  };
  const family = pid => {
    const threads = [...read(fs.readdirSync, `/proc/${pid}/task`)];
    const children = threads.flatMap(thread => read(fs.readFileSync, `/proc/${pid}/task/${thread}/children`).split(' ').filter(Boolean));
    return [pid, ...children.flatMap(family)];
  };
  const sampler = setInterval(() => {
    for (const pid of family(child.pid)) {
      const status = read(fs.readFileSync, `/proc/${pid}/status`);
      const kilobytes = status.match(/VmHWM:\s*(\d+)/)?.[1];
      if (kilobytes) peaks.set(pid, kilobytes / 1024);
    }
  }, 4);
  const [status] = await once(child, 'exit');
  clearInterval(sampler);
  if (status !== 0) throw new Error(`${command} ${args.join(' ')} gave ${status}`);
  return {ms: performance.now() - started, megabytes: [...peaks.values()].reduce((a, b) => a + b)};
}

/** Writes programs into a new folder, and gives its path. */
export function folderOf(programs) {
  const folder = scratchFolder();
  for (const [name, program] of Object.entries(programs)) fs.writeFileSync(path.join(folder, `${name}.json`), JSON.stringify(program));
  return folder;
}

/** Writes one program, and gives its path. */
export const fileOf = program => path.join(folderOf({p: program}), 'p.json');

/** The WebGL 2 programs of a recorded corpus, each with TensorFlow.js's shader beside it. */
export function corpusFiles() {
  if (!process.env.CORPUS) throw new Error('set CORPUS to a folder of recorded kernels');
  const folder = path.join(process.env.CORPUS, 'webgl2');
  return fs.readdirSync(folder).filter(name => name.endsWith('.json')).sort().map(name => path.join(folder, name));
}
