// Everything from outside. The parts are joined into one file, where a name can be imported only once.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import type { Socket } from "node:net";
import * as os from "node:os";
import * as path from "node:path";
import * as readline from "node:readline";
import * as sdk from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";
import { Type } from "typebox";

export { execFile, fs, os, path, randomUUID, readline, sdk, spawn, tui, Type };
export type { ChildProcess, Socket };
