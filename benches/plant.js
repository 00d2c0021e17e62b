// Plants an off-by-one in a getter's argument in each recorded kernel, and counts what the sanitizer catches.
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {GLC, corpusFiles, folderOf} from './measure.js';

/** The calls of inputs' full getters, each with the place where every argument ends. */
function getterCalls({userCode, inputs = {}}) {
  const code = userCode.replace(/\/\/.*/g, comment => ' '.repeat(comment.length));
  return Object.entries(inputs).flatMap(([name, {shape}]) => {
    const getter = `get${name[0].toUpperCase()}${name.slice(1)}`;
    return [...code.matchAll(new RegExp(`(?<!(float|vec4)\\s+)\\b${getter}\\((?!\\))`, 'g'))].flatMap(({index, 0: opening}) => {
      const ends = [];
      for (let at = index + opening.length, depth = 1; depth > 0; at++) {
        depth += (code[at] === '(') - (code[at] === ')');
        if (depth === 0 || (depth === 1 && code[at] === ',')) ends.push(at);
      }
      return ends.length === shape.length ? [{getter, shape, index, ends}] : [];
    });
  });
}

/** The same call behind a bounds test of the benchmark's own, which gives `POISON` outside. */
function guarded(program, {getter, shape, index}) {
  const type = program.packedInputs ? 'vec4' : 'float';
  const limit = axis => shape[axis] + (program.packedInputs && axis >= shape.length - 2 ? shape[axis] % 2 : 0);
  const inside = shape.map((size, axis) => (size === 1 && !program.packedInputs ? 'true' : `c${axis} >= 0 && c${axis} < ${limit(axis)}`));
  const names = shape.map((_, axis) => `c${axis}`);
  const guard = `${type} guard_${getter}(${names.map(name => `int ${name}`)}) { return ${inside.join(' && ')} ? ${getter}(${names}) : ${type}(POISON); }`;
  const userCode = `${guard} ${program.userCode.slice(0, index)}guard_${program.userCode.slice(index)}`;
  return {...program, userCode, defines: {POISON: '7777.0'}, expected: {atol: 0, rtol: 0}};
}

function test(folder, ...flags) {
  const {stdout, stderr} = spawnSync(GLC, ['test', folder, '--format=json', ...flags], {encoding: 'utf8', maxBuffer: 1 << 28});
  return `${stdout}${stderr}`.trim().split('\n').map(line => JSON.parse(line));
}

export function plant() {
  const [planted, references, lines] = [{}, {}, {}];
  corpusFiles().forEach((file, number) => {
    const program = JSON.parse(fs.readFileSync(file, 'utf8'));
    const calls = getterCalls(program);
    if (calls.length === 0) return;
    const call = calls[number % calls.length];
    const at = call.ends[number % call.ends.length];
    planted[program.name] = {...program, userCode: `${program.userCode.slice(0, at)} + 1${program.userCode.slice(at)}`};
    references[program.name] = guarded(planted[program.name], call);
    lines[program.name] = program.userCode.slice(0, call.index).split('\n').length;
  });

  // A read matters if the result with one poison is not the result with another.
  const reference = folderOf(references);
  test(reference, '--bless');
  for (const file of fs.readdirSync(reference).filter(name => name.endsWith('.json')).map(name => path.join(reference, name))) {
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"7777.0"', '"-7777.0"'));
  }
  const nameOf = ({file}) => path.basename(file, '.json');
  const harmful = test(reference).filter(({code}) => code === 'mismatch').map(nameOf);
  const isCatch = found => found.code === 'out-of-range-read' && found.severity === 'error' && found.codeLine === lines[nameOf(found)];
  const caught = new Set(test(folderOf(planted), '--sanitize').filter(isCatch).map(nameOf));
  const missed = harmful.filter(name => !caught.has(name));
  console.log(`${Object.keys(planted).length} planted, ${harmful.length} harmful, ${harmful.length - missed.length} caught on their line`, ...missed);
}
