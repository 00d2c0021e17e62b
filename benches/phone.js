// A phone's arithmetic: against Mesa's half floats, on real kernels and shaders, and what it costs.
import {execFileSync, spawnSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {root, scratchFolder} from '../js/test/support.js';
import {installed} from './hosts.js';
import {KERNELS, programOf} from './kernels.js';
import {GLC, fileOf, folderOf, median, report} from './measure.js';

const range = length => [...Array(length).keys()];

/** Its lines of JSON. A fault of the program's is a result here, but no other is. */
function glc(...args) {
  const {status, stdout, stderr} = spawnSync(GLC, [...args, '--format=json'], {encoding: 'utf8', maxBuffer: 1 << 28});
  if (status !== 0 && status !== 1) throw new Error(`glc ${args.join(' ')} gave ${status}: ${stderr}`);
  return (stdout + stderr).split('\n').filter(Boolean).map(line => JSON.parse(line));
}

const [EXPRESSIONS, DEPTH, ROWS] = [500, 3, 256];
const VARIABLES = ['a', 'b', 'c'];
const ARITHMETIC = ['a + b', 'a - b', 'a * b', 'a / b'];
const BUILT_INS = [
  'min(a, b)', 'max(a, b)', 'floor(a)', 'fract(a)', 'mod(a, b)', 'mix(a, b, c)', 'smoothstep(-2.0, 3.0, a)',
  'sqrt(abs(a))', 'inversesqrt(abs(a))', 'exp2(a)', 'exp(a)', 'log2(abs(a))', 'log(abs(a))', 'pow(abs(a), b)',
  'sin(a)', 'cos(a)', 'tanh(a)', 'length(vec2(a, b))', 'dot(vec2(a, b), vec2(c, a))', 'normalize(vec2(a, b)).x',
];

/** The built-ins that Mesa makes of other operations than glc does. */
const MESAS_EQUATIONS = `
float exp_(float x) { return exp2(x * 1.442695); }
float log_(float x) { return log2(x) * 0.693147; }
float pow_(float x, float y) { return exp2(y * log2(x)); }
float tanh_(float x) { x = clamp(x, -10.0, 10.0); return (exp_(x) - exp_(-x)) / (exp_(x) + exp_(-x)); }
float inversesqrt_(float x) { return 1.0 / sqrt(x); }
vec2 normalize_(vec2 v) { return v * inversesqrt_(dot(v, v)); }
float mix_(float x, float y, float t) { return x + (y - x) * t; }
float smoothstep_(float low, float high, float x) { float t = clamp((x - low) / (high - low), 0.0, 1.0); return t * (t * (3.0 - 2.0 * t)); }`;

const withMesasEquations = text => text.replace(/\w+(?=\()/g, name => (MESAS_EQUATIONS.includes(` ${name}_(`) ? `${name}_` : name));

/** Gives whole numbers below its argument. */
const seeded = seed => count => {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return Math.floor(seed / 2 ** 32 * count);
};

/** Each value in it is written as `@(value)`. */
function expression(below, depth) {
  if (depth === 0 || (depth < DEPTH && below(4) === 0)) return `@(${VARIABLES[below(3)]})`;
  const choices = below(2) ? ARITHMETIC : BUILT_INS;
  const operands = Object.fromEntries(VARIABLES.map(name => [name, expression(below, depth - 1)]));
  return `@(${choices[below(choices.length)].replace(/\b[abc]\b/g, name => operands[name])})`;
}

const shaderOf = text => `#version 300 es
precision mediump float;
uniform highp sampler2D rows;
out highp vec4 color;
${MESAS_EQUATIONS}
// It gives x, but no compiler can know that.
float fence(int n, float x) { float one = texelFetch(rows, ivec2(n, 0), 0).w; return one > 0.0 ? x : one; }
void main() {
  vec4 row = texelFetch(rows, ivec2(gl_FragCoord.x, 0), 0);
  float a = row.x, b = row.y, c = row.z;
  color = vec4(${text});
}`;

function toHalf(value) {
  if (!Number.isFinite(value)) return value;
  const step = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), -14) - 10);
  const steps = Math.abs(value / step % 1) === 0.5 ? 2 * Math.round(value / step / 2) : Math.round(value / step);
  return Math.abs(steps * step) > 65504 ? value * Infinity : steps * step;
}

const firstChannel = values => range(ROWS).map(row => Number(values[4 * row]));

function onMesa(texts, rows) {
  const folder = scratchFolder();
  const names = texts.map((text, at) => {
    const name = path.join(folder, `${at}`);
    fs.writeFileSync(`${name}.frag`, shaderOf(text));
    fs.writeFileSync(`${name}.in`, Float32Array.from(rows.flat()));
    return name;
  });
  const renderer = execFileSync(path.join(root, 'target/release/draw_shaders'), [ROWS, ...names], {encoding: 'utf8'});
  if (!renderer.startsWith('llvmpipe')) throw new Error(`the first EGL device is not llvmpipe, but ${renderer}`);
  return names.map(name => firstChannel(new Float32Array(Uint8Array.from(fs.readFileSync(`${name}.out`)).buffer)));
}

function onGlc(texts, rows, arithmetic) {
  const profile = fileOf({arithmetic});
  return texts.map(text => {
    const file = fileOf({fragmentCode: shaderOf(text), size: [ROWS, 1], outputFormat: 'rgba32f', inputs: {rows: [rows]}});
    // The shortest digits of a float32 are not those of the same number as a double.
    return firstChannel(glc('run', file, `--profile=${profile}`)[0].data).map(Math.fround);
  });
}

/** Each value is counted under the first change that makes the two agree. */
function mesa() {
  const below = seeded(1);
  const operand = () => (below(2) ? 1 : -1) * (1 + below(1024) / 1024) * 2 ** (below(8) - 4);
  const rows = range(ROWS).map(() => [...VARIABLES.map(operand), 1]);
  const marked = range(EXPRESSIONS).map(() => expression(below, DEPTH));
  const plain = marked.map(text => text.replaceAll('@', ''));
  const fenced = marked.map(text => text.split('@(').reduce((before, after, n) => `${before}fence(${n}, ${after}`));

  const [theirs, theirsFenced] = [plain, fenced].map(texts => onMesa(texts, rows));
  const [ours, oursAsMesa] = [plain, plain.map(withMesasEquations)].map(texts => onGlc(texts, rows, {halfFloats: true}));
  const wide = onGlc(plain, rows, {});
  const isSame = (a, b) => a === b || (Number.isNaN(a) && Number.isNaN(b));
  const kinds = {
    'equal': (at, row) => isSame(ours[at][row], theirs[at][row]),
    'Mesa keeps the result in 32 bits': (at, row) => isSame(ours[at][row], toHalf(theirs[at][row])),
    'Mesa has another equation': (at, row) => isSame(oursAsMesa[at][row], toHalf(theirs[at][row])),
    'Mesa rewrites across operations': (at, row) => isSame(oursAsMesa[at][row], toHalf(theirsFenced[at][row])),
    'unexplained': () => true,
  };
  const places = range(EXPRESSIONS).flatMap(at => range(ROWS).map(row => [at, row]));
  const found = places.map(place => Object.keys(kinds).find(kind => kinds[kind](...place)));
  const show = (what, count) => console.log(`| ${what} | ${count} | ${(100 * count / places.length).toFixed(2)}% |`);
  for (const kind of Object.keys(kinds)) show(kind, found.filter(each => each === kind).length);
  show('equal without half floats', places.filter(([at, row]) => isSame(wide[at][row], theirs[at][row])).length);
  const unexplained = new Map(places.filter((_, index) => found[index] === 'unexplained'));
  for (const [at, row] of unexplained) console.log(`| ${plain[at]} | ${rows[row]} | ${oursAsMesa[at][row]} | ${theirsFenced[at][row]} |`);
}

/** For the faults that have been found: what to replace in the code, so that it no longer depends on the last bits. */
const FIXES = [
  [/(float\(\d+\)) \*\s*\((float\(dy[RC]\)) \//g, '(($1 * $2 + 0.25) /'],
  [/float\(outIdx\)/g, '(float(outIdx) + 0.5)'],
  [/rand\(int num\)/, 'rand(highp int num)'],
  [/fract\s*\(sin\(/g, 'fract(hashed('],
];
const HASH = 'float hashed(float x) { highp int n = int(x * 16.0); n -= n / 4093 * 4093; n *= n + 7; return float(n - n / 251 * 251) / 256.0; }\n';

function fixed(code) {
  const result = FIXES.reduce((text, [wrong, right]) => text.replace(wrong, right), code);
  return result.includes('hashed(') ? HASH + result : result;
}

/** The code with the blamed expression, or its first argument, one or two units in the last place smaller. */
function nudged(code, {codeLine, codeColumn}) {
  const start = code.split('\n').slice(0, codeLine - 1).reduce((sum, line) => sum + line.length + 1, codeColumn - 1);
  return code.slice(0, start) + code.slice(start).replace(/^((sin|mod)\()?/, '$&0.9999999 * ');
}

/**
 * Tests the programs in a folder, whose code is under `key`. For each blame it tells whether a nudge at that place fails
 * the test with nothing emulated, and whether the fixed code passes. `settle` gives fixed code its `expected`.
 */
function survey(folder, key, flags, settle = () => {}) {
  const lines = glc('test', folder, '--profile=phone', ...flags);
  const errors = lines.filter(({severity}) => severity === 'error');
  const blames = errors.filter(({code}) => code === 'device-arithmetic');
  for (const blame of blames) {
    const program = JSON.parse(fs.readFileSync(blame.file, 'utf8'));
    const expected = {...program.expected, file: program.expected.file && path.resolve(folder, program.expected.file)};
    const isSensitive = glc('test', fileOf({...program, expected, [key]: nudged(program[key], blame)}), '--gpu=reference', ...flags).some(({code}) => code === 'mismatch');
    const mended = fileOf({...program, expected, [key]: fixed(program[key])});
    settle(mended);
    const isMended = glc('test', mended, '--profile=phone', ...flags).some(({passed}) => passed === 1);
    console.log(`| ${path.basename(blame.file, '.json')} | ${blame.message} | ${isSensitive ? 'fails' : 'PASSES'} if nudged | ${isMended ? 'passes' : 'FAILS'} if fixed |`);
  }
  for (const {file, code, message} of errors.filter(error => !blames.includes(error))) console.log(`| ${file} | ${code} | ${message} |`);
  const {passed, failed} = lines.find(line => 'passed' in line);
  console.log(`${passed} pass, ${blames.length} are blamed, and ${failed - blames.length} fail with no blame`);
}

function corpus() {
  for (const target of ['webgl2', 'webgl1']) survey(path.join(process.env.CORPUS, target), 'userCode', [`--target=${target}`]);
}

function transitions() {
  const [library, size] = [path.join(installed('gl-transitions', '1.71.0'), 'transitions'), [96, 64]];
  const picture = paint => ({file: fileOf(range(size[1]).map(y => range(size[0]).map(x => paint(x / size[0], y / size[1]))))});
  const from = picture((x, y) => [x, 0.5 + 0.5 * Math.sin(9 * x + 14 * y * y), Math.hypot(x - 0.3, y - 0.35) < 0.25 ? 1 : 0]);
  const to = picture((x, y) => [(Math.floor(5 * x) + Math.floor(4 * y)) % 2, 1 - y, 0.5 + 0.5 * Math.cos(20 * Math.hypot(x - 0.7, y - 0.6))]);
  const tolerances = {pixelSteps: 3, pixelShare: 0.02};
  const folder = folderOf(Object.fromEntries(fs.readdirSync(library).map(name => {
    const fragmentCode = fs.readFileSync(path.join(library, name), 'utf8');
    const own = [...fragmentCode.matchAll(/^uniform sampler2D (\w+)/gm)].map(([, sampler]) => [sampler, from]);
    const inputs = {from, to, ...Object.fromEntries(own)};
    const samplers = Object.fromEntries(Object.keys(inputs).map(sampler => [sampler, {format: 'rgba8'}]));
    return [path.basename(name, '.glsl'), {fragmentCode, size, inputs, samplers, uniforms: {progress: 0.4}, expected: {fill: -1, ...tolerances}}];
  })));
  const bless = place => glc('test', place, '--bless');
  bless(folder);
  survey(folder, 'fragmentCode', [], bless);
}

const [LINES, FAULTY_LINE] = [200, 120];

/** Layers of waves, each of which adds a little to the picture. One takes its phase from a large `mediump` time. */
function waves(precision) {
  const head = ['#version 300 es', `precision ${precision} float;`, 'uniform highp float time;', 'out vec4 color;', 'void main() {', 'vec2 p = gl_FragCoord.xy / 256.0;', 'vec3 sum = vec3(0.5);'];
  const layer = n => [
    `p += 0.01 * sin(p.yx * ${2 + n % 5}.0 + ${n % 7}.0);`,
    `sum += 0.01 * cos(vec3(p, p.x * p.y) * ${1 + n % 6}.0);`,
    `sum = mix(sum, sum.yzx, 0.1 * smoothstep(0.2, 0.9, length(p - 0.${n % 10})));`,
    `sum *= 1.0 - 0.01 * exp(-dot(p, p) / ${1 + n % 3}.5);`,
  ][n % 4];
  const lines = [...head, ...range(LINES - head.length - 2).map(layer), 'color = vec4(sum, 1.0);', '}'];
  return lines.with(FAULTY_LINE - 1, 'mediump float phase = time + p.x; sum += 0.2 * fract(phase);');
}

function cost() {
  const shader = (precision, side, time) => fileOf({fragmentCode: waves(precision), size: [side, side], uniforms: {time}});
  const product = programOf(KERNELS['matrix product, packed']);
  const files = [
    ...Object.entries(KERNELS).map(([name, kernel]) => [name, fileOf(programOf(kernel))]),
    ['matrix product, packed, at mediump', fileOf({...product, userCode: product.userCode.replaceAll('vec4 ', 'mediump vec4 ')})],
    ...['highp', 'mediump'].map(precision => [`${LINES} lines at ${precision}`, shader(precision, 512, 0)]),
  ];
  const kernelMs = (file, profile) => glc('bench', file, '--gpu=reference', `--profile=${profile}`, '--runs=5')[0].kernelMs.median;
  for (const [name, file] of files) {
    const rounds = range(3).map(() => ['mobile', 'phone'].map(profile => kernelMs(file, profile)));
    report(`${name}, plain : emulated`, ...[0, 1].map(side => median(rounds.map(round => round[side]))));
  }

  for (const precision of ['highp', 'mediump']) {
    const file = shader(precision, 256, 5000);
    glc('test', file, '--bless');
    for (const command of [['test'], ['run', '--sanitize', '-o', path.join(scratchFolder(), 'out.png')]]) {
      const times = range(5).map(() => {
        const started = performance.now();
        const blame = glc(...command, file, '--profile=phone').find(({code}) => code === 'device-arithmetic');
        if (blame?.codeLine !== FAULTY_LINE) throw new Error(`the wrong blame: ${JSON.stringify(blame)}`);
        return performance.now() - started;
      });
      console.log(`| blame in ${LINES} lines at ${precision}, by ${command[0]} | ${median(times).toFixed(1)} ms |`);
    }
  }
}

export const phone = {phoneMesa: mesa, phoneCorpus: corpus, phoneTransitions: transitions, phoneCost: cost};
