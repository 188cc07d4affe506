-- require("tegel") has Neovim start `tegel lsp` for .alg and .sched files.
local client
vim.api.nvim_create_autocmd("FileType", {
  pattern = { "tegel", "tegelsched" },
  callback = function(event)
    local config = { name = "tegel", cmd = { "tegel", "lsp" } }
    if vim.lsp.start then
      vim.lsp.start(config)
    else -- Neovim 0.7
      client = client or vim.lsp.start_client(config)
      vim.lsp.buf_attach_client(event.buf, client)
    end
  end,
})
