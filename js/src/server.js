import {spawn} from 'node:child_process';
import {setTimeout} from 'node:timers';
import {GlcError} from './error.js';
import {receive, send} from './parcel.js';

/** @import {Socket} from 'node:net' */
/** @import {Launch} from './binary.js' */
/** @import {Parcel} from './parcel.js' */

const MOST_LAST_WORDS = 4000;
/** A worker that outlives glc may hold its pipes open, so their end is awaited only this long. */
const LAST_WORDS_MS = 200;

/** The process had ended before it was sent a parcel, so that parcel is not to blame. */
export class Undelivered extends GlcError {}

/** One `glc __serve` process. It keeps Node.js alive only while it owes a parcel. */
export class Server {
  hasEnded = false;
  #child;
  #lastWords = '';
  #isUndelivered = false;
  /** @type {{resolve: (parcel: Parcel) => void, reject: (error: Error) => void} | undefined} */
  #waiting;

  /** @param {Launch} launch */
  constructor({binary, env}) {
    const child = this.#child = spawn(binary, ['__serve'], {env, windowsHide: true});
    child.on('error', error => this.#end(error));
    // With no file descriptors left there are no pipes, and only the error follows.
    if (!child.stdin) return;
    child.stdin.on('error', () => this.#isUndelivered = true);
    child.stderr.setEncoding('utf8').on('data', text => this.#lastWords = (this.#lastWords + text).slice(-MOST_LAST_WORDS));
    receive(child.stdout, parcel => this.#settle()?.resolve(parcel));
    child.on('exit', () => {
      this.hasEnded = true;
      if (this.#waiting) setTimeout(() => this.#end(this.#crash()), LAST_WORDS_MS);
    });
    child.on('close', () => this.#end(this.#crash()));
    for (const pipe of [child.stdin, child.stdout, child.stderr]) /** @type {Socket} */ (pipe).unref();
  }

  /**
   * Sends a parcel, and gives the next one that comes back.
   * @param {Parcel} parcel
   * @returns {Promise<Parcel>}
   */
  exchange(parcel) {
    return new Promise((resolve, reject) => {
      if (this.hasEnded) return reject(this.#crash());
      this.#waiting = {resolve, reject};
      this.#child.ref();
      if (this.#child.stdin) send(this.#child.stdin, parcel);
    });
  }

  close() {
    this.hasEnded = true;
    this.#child.stdin?.end();
  }

  #settle() {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    this.#child.unref();
    return waiting;
  }

  /** @param {Error} error */
  #end(error) {
    this.hasEnded = true;
    this.#settle()?.reject(error);
  }

  #crash() {
    const {exitCode, signalCode} = this.#child;
    const message = `glc ended with ${signalCode ?? `the status ${exitCode}`} before it replied\n${this.#lastWords}`.trim();
    return new (this.#isUndelivered ? Undelivered : GlcError)(null, [], message);
  }
}
