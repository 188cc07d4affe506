/* Self-contained HTML pages. A page is a template, a style sheet and a script, and the script
 * builds all else from JSON, so nothing that a user wrote is ever read as markup. */
#pragma once

#include "base/json.h"

/* The page whose script is templates/NAME.js. */
const char *page_create(const char *name, const Json *data);
