/* The plumbing that nearly every source file uses. */
#pragma once

#include <stdio.h>

#include "support/buffer.h"
#include "support/bytes.h"
#include "support/checked.h"
#include "support/enter.h"
#include "support/fail.h"
#include "support/fields.h"
#include "support/members.h"
#include "support/rules.h"
#include "support/scoped.h"
#include "support/text.h"
