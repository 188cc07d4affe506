// Starts `tegel lsp` for .alg and .sched files.
const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = (context) => {
  const documentSelector = [{ language: "tegel" }, { language: "tegel-schedule" }];
  const client = new LanguageClient("tegel", { command: "tegel", args: ["lsp"] }, { documentSelector });
  context.subscriptions.push(client);
  return client.start();
};
