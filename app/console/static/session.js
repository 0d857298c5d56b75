// Who is signed in. The key lives only as long as the tab. A "change" event follows signing in or out.

const KEPT = "kept ";

class Session extends EventTarget {
  identity = null; // The answer of GET /v1/me.
  tasks = []; // The answer of GET /v1/tasks.
  endedBecause = null;
  #ender = new AbortController();

  // Aborted at signing out.
  get signal() {
    return this.#ender.signal;
  }

  get key() {
    return sessionStorage.getItem("key");
  }

  may(scope) {
    return this.identity?.scopes.includes(scope) ?? false;
  }

  // Keeps a value across reloads, until signing out.
  keep(name, value) {
    if (this.key) sessionStorage.setItem(KEPT + name, JSON.stringify(value));
  }

  recall(name) {
    return JSON.parse(sessionStorage.getItem(KEPT + name));
  }

  begin(key, identity, tasks) {
    sessionStorage.setItem("key", key);
    this.identity = identity;
    this.tasks = tasks;
    this.endedBecause = null;
    this.dispatchEvent(new Event("change"));
  }

  end(reason = null) {
    this.#ender.abort();
    this.#ender = new AbortController();
    for (const name of Object.keys(sessionStorage)) {
      if (name === "key" || name.startsWith(KEPT)) sessionStorage.removeItem(name);
    }
    this.identity = null;
    this.endedBecause = reason;
    this.dispatchEvent(new Event("change"));
  }
}

export const session = new Session();
