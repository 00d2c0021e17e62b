// A running glc, the processes beneath it, and a stand-in for its page that can say what the real one never would.
import {spawn} from 'node:child_process';
import {randomBytes} from 'node:crypto';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import {createInterface} from 'node:readline';
import {setTimeout as sleep} from 'node:timers/promises';
import {root, scratchFolder} from './support.js';

/** Gives the first truthy value of `find`. The limit only keeps a broken test from hanging. */
export async function until(find) {
  for (const limit = Date.now() + 120_000; Date.now() < limit; await sleep(20)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`this never held: ${find}`);
}

/** Writes programs into a new folder, and gives its path. */
export function folderOf(programs) {
  const folder = scratchFolder();
  for (const [name, program] of Object.entries(programs)) fs.writeFileSync(path.join(folder, `${name}.json`), JSON.stringify(program));
  return folder;
}

/** Starts glc, with a temporary folder of its own. `lines` gathers what it prints, and `objects` those that are JSON. */
export function start(context, ...args) {
  const [temporary, lines, objects] = [scratchFolder(), [], []];
  const child = spawn(process.env.GLC_BINARY, args, {cwd: root, env: {...process.env, TMPDIR: temporary}, stdio: ['ignore', 'pipe', 'pipe']});
  for (const stream of [child.stdout, child.stderr]) {
    createInterface(stream).on('line', line => {
      lines.push(line);
      if (line.startsWith('{')) objects.push(JSON.parse(line));
    });
  }
  const ended = once(child, 'close').then(([status, signal]) => status ?? signal);
  context.after(() => (child.kill(), ended));
  const address = () => until(() => lines.join('\n').match(/http:\/\/[\w.:]+\/\w+\//)?.[0]);
  return {child, temporary, lines, objects, ended, address};
}

function readProcess(id, name) {
  try {
    return fs.readFileSync(`/proc/${id}/${name}`, 'utf8');
  } catch {
    return ''; // It has ended.
  }
}

/** Those that have ended but wait to be reaped are left out. */
export function liveProcesses() {
  return fs.readdirSync('/proc').filter(name => /^\d+$/.test(name)).map(Number).flatMap(id => {
    const [state, parent, ...rest] = readProcess(id, 'stat').split(') ').at(-1).split(' ');
    return state && state !== 'Z' ? {id, parent: Number(parent), ticks: Number(rest[9]), command: readProcess(id, 'cmdline')} : [];
  });
}

/** Each comes before its own children. */
export function descendants(id, all = liveProcesses()) {
  return all.filter(({parent}) => parent === id).flatMap(child => [child, ...descendants(child.id, all)]);
}

export const UPGRADE = {connection: 'Upgrade', upgrade: 'websocket', 'sec-websocket-version': 13, 'sec-websocket-key': randomBytes(16).toString('base64')};

/** Sends `target` to the server at `address` as it is, with no `..` resolved. */
export function get(address, target, headers = {}) {
  const {hostname, port} = new URL(address);
  return new Promise((resolve, reject) => {
    http.get({hostname, port, path: target, headers, agent: false})
      .on('response', response => resolve({status: response.resume().statusCode, headers: response.headers}))
      .on('upgrade', (response, socket, head) => resolve({status: response.statusCode, socket, head}))
      .on('error', reject);
  });
}

/** A WebSocket frame of a reply, masked with zeros. */
function frameOf(reply, floats) {
  const json = Buffer.from(JSON.stringify(reply));
  const text = Buffer.concat([json, Buffer.alloc(-json.length & 3, ' ')]);
  const message = Buffer.concat([Buffer.from(Uint32Array.of(text.length).buffer), text, Buffer.from(Float32Array.from(floats).buffer)]);
  const head = Buffer.alloc(message.length < 126 ? 6 : message.length < 1 << 16 ? 8 : 14);
  head.set([0x82, 0x80 | {6: message.length, 8: 126, 14: 127}[head.length]]);
  if (head.length > 6) head.writeUIntBE(message.length, head.length === 8 ? 2 : 4, head.length === 8 ? 2 : 6);
  return Buffer.concat([head, message]);
}

/** Connects as the page does. `respond` gets each ask, and gives a reply and its floats. */
export async function standIn(address, respond) {
  const {origin, pathname} = new URL(address);
  const {socket, head} = await get(address, `${pathname}socket`, {...UPGRADE, origin});
  let unread = Buffer.alloc(0);
  const take = bytes => {
    unread = Buffer.concat([unread, bytes]);
    while (unread.length >= 4) {
      const start = {126: 4, 127: 10}[unread[1]] ?? 2;
      if (unread.length < start) return;
      const end = start + (start === 2 ? unread[1] : start === 4 ? unread.readUInt16BE(2) : unread.readUIntBE(4, 6));
      if (unread.length < end) return;
      if (unread[0] !== 0x82) return socket.end();
      const {ask} = JSON.parse(unread.subarray(start + 4, start + 4 + unread.readUInt32LE(start)));
      unread = unread.subarray(end);
      if (!ask) continue;
      const [reply, floats = []] = respond(ask);
      socket.write(frameOf(reply, floats));
    }
  };
  // glc hangs up in the middle of a reply that it refuses.
  socket.on('data', take).on('error', () => socket.destroy());
  take(head);
}
