// Finds and compiles what wadi.toml puts in each slot.

import { standIn } from "../examples/first";
import { bundled, bytesOf, isUrl, type Content } from "../project";
import { Problems } from "../protocol";
import { compile, type Component } from "./components";
import type { Module } from "./guest";

const PYTHON = bundled("python.wasm");

export class Modules {
  private readonly compiled = new Map<unknown, Promise<Component>>();
  private readonly numbers = new Map<unknown, number>();

  constructor(
    private readonly site: string,
    private readonly status: (text: string) => void,
  ) {}

  private async component(content: Content, status: string): Promise<Component> {
    const key = isUrl(content) ? content.url : content;
    if (!this.compiled.has(key)) {
      this.status(status);
      this.compiled.set(key, compile(content, this.site));
    }
    const component = await this.compiled.get(key)!.catch((error: unknown) => {
      this.compiled.delete(key);
      throw error;
    });
    const foreign = component.imports.filter((name) => !/^(wadi:module\/|wasi:)/.test(name));
    if (foreign.length) throw new Error(`it imports ${foreign.join(", ")}, which Wadi does not grant`);
    return component;
  }

  /** With a text that is equal only for equal code. */
  async load(slot: string, source: string, found: Content | undefined): Promise<[Module, string]> {
    try {
      if (source.endsWith(".sql")) throw new Error("the browser cannot run SQL; `wadi run` can");
      if (found === undefined) {
        throw new Error(
          "the project has no such file, and the browser cannot build a crate, open another project or reach a hub",
        );
      }
      const content = standIn(found) ?? found;
      const key = isUrl(content)
        ? content.url
        : typeof content === "string"
          ? `${source}\n${content}`
          : content;
      if (!this.numbers.has(key)) this.numbers.set(key, this.numbers.size);
      const digest = `version ${this.numbers.get(key)}`;
      if (typeof content !== "string")
        return [{ component: await this.component(content, `Loading ${slot}…`) }, digest];
      const payload: Module["payload"] = [source.replace(/.*\//, ""), await bytesOf(content, this.site)];
      return [{ component: await this.component(PYTHON, "Loading Python…"), payload }, digest];
    } catch (error) {
      throw new Problems([
        `cannot load the module \`${slot}\` from ${source}\n  cause: ${(error as Error).message}`,
      ]);
    }
  }
}
