// Plain WebGL shaders against Chromium: the pictures of gl-transitions, the verdicts on lygia, and the time to a PNG.
import {execFileSync, spawnSync} from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {pathToFileURL} from 'node:url';
import {openPage, root, scratchFolder} from '../js/test/support.js';
import {GLC, footprint, race, report} from './measure.js';

/** Two pictures match if this share of their values is within so many 8-bit steps. */
const [STEPS, SHARE] = [3, 0.98];

const percent = share => `${(100 * share).toFixed(1)}%`;

/** The folder of an npm package, which is installed on first use. Its licence may not allow a copy in the project. */
export function installed(name, version) {
  const cache = path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'glc-bench', `${name}-${version}`);
  if (!fs.existsSync(path.join(cache, 'package-lock.json'))) {
    fs.mkdirSync(cache, {recursive: true});
    execFileSync('npm', ['install', '--prefix', cache, '--ignore-scripts', '--no-audit', '--no-fund', `${name}@${version}`], {stdio: ['ignore', 'ignore', 'inherit']});
  }
  return path.join(cache, 'node_modules', name);
}

function glc(...args) {
  const {status, stdout, stderr} = spawnSync(GLC, [...args, '--format=json'], {encoding: 'utf8', maxBuffer: 1 << 28});
  const error = (stdout + stderr).match(/^{"severity":"error".*/m);
  if (status !== 0 && !error) throw new Error(`glc ${args.join(' ')} gave ${status}`);
  return {status, stdout, fault: error && JSON.parse(error[0]).message};
}

/** Gives `work` a way to call the functions of hosts-page.js in Chromium. */
async function withBrowser(work) {
  const {page, close} = await openPage(path.join(root, 'benches'));
  const call = (...words) => page.evaluate(async ([name, ...args]) => (await import('/built/hosts-page.js'))[name](...args), words);
  return work(call).finally(close);
}

const SIZE = [96, 64];
const PROGRESS = 0.4;

/** Red, green and blue by place. Each has slopes and edges, and no symmetry that would hide a flip. */
const PAINTERS = {
  from: (x, y) => [x, 0.5 + 0.5 * Math.sin(9 * x + 14 * y * y), Math.hypot(x - 0.3, y - 0.35) < 0.25 ? 0.95 : 0.1],
  to: (x, y) => [(Math.floor(5 * x) + Math.floor(4 * y)) % 2 ? 0.9 : 0.2 * x, 1 - y, 0.5 + 0.5 * Math.cos(20 * Math.hypot(x - 0.7, y - 0.6))],
  map: (x, y) => [0.5 + 0.5 * Math.sin(7 * x) * Math.cos(5 * y + 1), x * y, 1 - x],
};

/** The package's own table misses these two comments. */
const MISSED_DEFAULTS = {burn: {color: [0.9, 0.4, 0.2]}, luminance_melt: {direction: true}};

const bytesOf = values => Uint8Array.from(values, value => Math.round(255 * value));

function paint(painter, [width, height]) {
  const pixel = (_, at) => [...painter(at % width / width, Math.floor(at / width) / height), 1];
  return bytesOf(Array.from({length: width * height}, pixel).flat());
}

const shareAlike = (a, b, steps = STEPS) => a.filter((value, at) => Math.abs(value - b[at]) <= steps).length / a.length;

/** Drivers differ in the last bits of a sine, and `fract(sin(x) * large)` shows them. This leaves no sine, and no such factor. */
const tamed = code => `#define cos(x) sin((x) + 1.57)
#define sin(x) wave(1.0 - 2.0 * fract(0.159 * (x)))
#define wave(t) (4.0 * (t) * (1.0 - abs(t)))
${code.replace(/\b(\d)\d{3,}\.\d*/g, '$1.3')}`;

export async function transitions() {
  const library = installed('gl-transitions', '1.71.0');
  const table = JSON.parse(fs.readFileSync(path.join(library, 'gl-transitions.json'), 'utf8'));
  const folder = scratchFolder();
  const painted = Object.fromEntries(Object.entries(PAINTERS).map(([name, painter]) => [name, paint(painter, SIZE)]));
  const tallies = {llvmpipe: {matches: 0, tamed: 0, ends: 0}, reference: {matches: 0, tamed: 0, ends: 0}};
  let soundEnds = 0;

  await withBrowser(async call => {
    for (const [name, bytes] of Object.entries(painted)) fs.writeFileSync(path.join(folder, `${name}.png`), await call('encode', SIZE, bytes), 'base64');
    for (const {name, defaultParams} of table) {
      const file = path.join(library, 'transitions', `${name}.glsl`);
      const code = fs.readFileSync(file, 'utf8');
      const own = [...code.matchAll(/^uniform sampler2D (\w+)/gm)].map(([, sampler]) => [sampler, 'map']);
      const samplers = [['from', 'from'], ['to', 'to'], ...own];
      const pictures = Object.fromEntries(samplers.map(([sampler, picture]) => [sampler, painted[picture]]));
      const theirs = (code, progresses) => call('transition', {code, size: SIZE, parameters: {...defaultParams, ...MISSED_DEFAULTS[name]}, pictures, progresses});
      const inputs = samplers.map(([sampler, picture]) => `--input=${sampler}=${path.join(folder, `${picture}.png`)}`);
      const ours = (file, gpu, progress) => {
        const {status, stdout, fault} = glc('run', file, ...inputs, `--uniform=progress=${progress}`, `--size=${SIZE.join('x')}`, `--gpu=${gpu}`, '--no-cross-check');
        if (status === 0) return bytesOf(JSON.parse(stdout).data);
        console.log(`| ${name} | ${gpu} | refused | ${fault} |`);
        process.exitCode = 1;
        return [NaN];
      };

      const [middle, ...ends] = await theirs(code, [PROGRESS, 0, 1]);
      const wantedEnds = [...[painted.from, painted.to].entries()].filter(([progress, picture]) => shareAlike(ends[progress], picture, 1) === 1);
      soundEnds += wantedEnds.length;
      for (const [gpu, tally] of Object.entries(tallies)) {
        const share = shareAlike(ours(file, gpu, PROGRESS), middle);
        if (share >= SHARE) {
          tally.matches++;
        } else {
          const tamedFile = path.join(folder, `${name}.glsl`);
          fs.writeFileSync(tamedFile, tamed(code));
          const tamedShare = shareAlike(ours(tamedFile, gpu, PROGRESS), (await theirs(tamed(code), [PROGRESS]))[0]);
          if (tamedShare >= SHARE) tally.tamed++;
          console.log(`| ${name} | ${gpu} | ${percent(share)} alike | ${percent(tamedShare)} without sines |`);
        }
        for (const [progress, picture] of wantedEnds) {
          const endShare = shareAlike(ours(file, gpu, progress), picture, 1);
          if (endShare === 1) tally.ends++;
          else console.log(`| ${name} | ${gpu} | ${percent(endShare)} alike | at progress ${progress} |`);
        }
      }
    }
  });
  for (const [gpu, tally] of Object.entries(tallies)) {
    console.log(`${gpu}: ${tally.matches} of ${table.length} match Chromium, and ${tally.tamed} more without sines`);
    console.log(`${gpu}: progress 0 or 1 gives \`from\` or \`to\` in ${tally.ends} of the ${soundEnds} cases where Chromium does`);
  }
}

/** As glslViewer does it: as text, before the preprocessor, each file once, from `folder` or else from `searched`. */
function withIncludes(text, folder, searched, seen = new Set()) {
  return text.replace(/^[ \t]*#include "(.*?)".*$/gm, (line, name) => {
    const file = [folder, searched].map(each => path.join(each, name)).find(fs.existsSync);
    if (!file) return line;
    return seen.has(file) ? '' : withIncludes(fs.readFileSync(file, 'utf8'), path.dirname(file), searched, seen.add(file));
  });
}

export async function lygia() {
  const library = installed('lygia', '1.4.1');
  const packages = path.dirname(library);
  const names = fs.readdirSync(library, {recursive: true}).filter(name => name.endsWith('.glsl')).sort();
  for (const [language, kind, version] of [['1.00', 'webgl', ''], ['3.00', 'webgl2', '#version 300 es\n']]) {
    const file = path.join(scratchFolder(), 'user.frag');
    let [valid, same] = [0, 0];
    await withBrowser(async call => {
      for (const name of names) {
        const text = `${version}precision highp float;\n#include "lygia/${name}"\nvoid main() {}\n`;
        fs.writeFileSync(file, text);
        const theirs = await call('faultOf', kind, withIncludes(text, path.dirname(file), packages));
        const ours = glc('check', file, '-I', packages).fault;
        if (theirs === null) valid++;
        if ((ours === null) === (theirs === null)) same++;
        else console.log(`| ${name} | ${language} | ${ours ?? 'valid'} | ${theirs ?? 'valid'} |`);
      }
    });
    console.log(`GLSL ES ${language}: ${same} of ${names.length} files get Chromium's verdict, which is valid for ${valid}`);
  }
}

const TIME = 1.5;
const SPHERES = `float distanceTo(vec3 p) {
  vec3 cell = vec3(mod(p.x + 1.0, 2.0) - 1.0, p.y - 0.2 * sin(iTime + p.z), mod(p.z, 2.0) - 1.0);
  return min(length(cell) - 0.55, p.y + 0.8);
}

void mainImage(out vec4 color, in vec2 pixel) {
  vec3 ray = normalize(vec3((2.0 * pixel - iResolution.xy) / iResolution.y - vec2(0.0, 0.8), 1.6)), p = vec3(0.6, 2.0, 0.0);
  float depth = 0.0;
  for (int i = 0; i < 32 && depth < 20.0; i++) {
    float gap = distanceTo(p);
    if (gap < 0.002) break;
    depth += gap;
    p += gap * ray;
  }
  vec2 e = vec2(0.01, 0.0);
  vec3 normal = normalize(vec3(distanceTo(p + e.xyy), distanceTo(p + e.yxy), distanceTo(p + e.yyx)) - distanceTo(p));
  vec3 lit = (0.55 + 0.45 * cos(p.zxz + vec3(0.0, 2.0, 4.0))) * (0.55 + 0.45 * dot(normal, vec3(0.48, 0.8, -0.36)));
  color = vec4(mix(vec3(0.7, 0.8, 0.9), lit, exp(-0.015 * depth * depth)), 1.0);
}
`;

export async function picture() {
  const folder = scratchFolder();
  const [shader, page, ours, theirs] = ['spheres.frag', 'spheres.html', 'glc.png', 'chromium.png'].map(name => path.join(folder, name));
  fs.writeFileSync(shader, SPHERES);
  const script = fs.readFileSync(path.join(root, 'benches/hosts-page.js'), 'utf8');
  fs.writeFileSync(page, `<body style="margin: 0; overflow: hidden"><script type="module">${script}shadertoy(${JSON.stringify(SPHERES)}, [512, 512], ${TIME});</script>`);

  const run = side => ['run', shader, `--size=${side}x${side}`, `--time=${TIME}`, '-o', ours];
  // Chromium's own screenshot needs no driver script, and its profile is made by the first run only.
  const chromium = [
    process.env.CHROMIUM ?? 'chromium', '--headless', '--no-sandbox', '--no-first-run', `--user-data-dir=${scratchFolder()}`,
    '--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-gpu-shader-disk-cache',
    '--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--window-size=512,512', `--screenshot=${theirs}`, pathToFileURL(page).href,
  ];
  const [chosen, reference, peer] = race(7, [GLC, ...run(512)], [GLC, ...run(512), '--gpu=reference'], chromium);
  const share = await withBrowser(call => call('shareAlike', STEPS, ...[ours, theirs].map(file => fs.readFileSync(file, 'base64'))));
  if (share < SHARE) throw new Error(`only ${percent(share)} of the two pictures is alike`);
  report('512x512 to PNG : Chromium', chosen, peer);
  report('512x512 to PNG, reference : Chromium', reference, peer);

  let small = await footprint(...run(512));
  for (const side of [1024, 2048, 4096]) {
    const large = await footprint(...run(side));
    report(`a side of ${side / 2} : ${side}, time`, small.ms, large.ms);
    report(`a side of ${side / 2} : ${side}, memory`, small.megabytes, large.megabytes, 'MiB');
    small = large;
  }
}
