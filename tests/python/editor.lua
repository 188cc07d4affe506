-- Drives `tegel lsp` from Neovim for test_lsp.py, and writes what it saw to seen.json.
require("tegel")
local seen, published = {}, {}
local publish = vim.lsp.handlers["textDocument/publishDiagnostics"]
vim.lsp.handlers["textDocument/publishDiagnostics"] = function(error, result, ...)
  published[result.uri] = result.diagnostics
  return publish(error, result, ...)
end

-- Does something, and gives the diagnostics that then come for the current file.
local function after(action)
  published = {}
  action()
  local uri = vim.uri_from_bufnr(0)
  assert(vim.wait(60000, function() return published[uri] end), "no diagnostics for " .. uri)
  return published[uri]
end

local function open(path)
  return after(function() vim.cmd("edit " .. path) end)
end

local function set_line(line, text)
  return after(function() vim.api.nvim_buf_set_lines(0, line, line + 1, false, { text }) end)
end

local function ask(method, line, character)
  local at = { line = line, character = character }
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(0) },
    position = at,
    range = { start = at, ["end"] = at },
    context = method == "codeAction" and { diagnostics = {} } or nil,
  }
  local _, reply = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 60000))
  assert(not reply.error, vim.inspect(reply.error))
  return reply.result
end

local function fix(line)
  local edit = ask("codeAction", line, 0)[1].edit
  return after(function() vim.lsp.util.apply_workspace_edit(edit, "utf-16") end)
end

local function session()
  seen.uncalled = open("examples/soft.alg")
  seen.fixed = fix(2)
  seen.box = ask("hover", 4, 12)
  seen.variable = ask("definition", 4, 17)
  seen.half_typed = set_line(5, "twice[y] = (ro")
  seen.names = ask("completion", 5, 14)
  set_line(5, "")

  seen.advice = open("schedules/soft/cpu.sched")
  seen.help = ask("hover", 1, 7)
  seen.array = ask("definition", 1, 11)
  seen.handle = ask("definition", 2, 16)
  seen.transforms = ask("completion", 2, 0)
  seen.advised = fix(1)
  seen.schedule = vim.api.nvim_buf_get_lines(0, 0, -1, false)
  seen.refused = set_line(2, "fuse rows into %z")

  seen.lost = open("lost/some.sched")
  seen.by_comment = set_line(0, "# algorithm: ../examples/soft.alg")
  seen.beside = open("examples/beside.sched")
  seen.library = open("library.alg")
end

seen.failure = select(2, xpcall(session, debug.traceback))
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.cmd("qall!")
