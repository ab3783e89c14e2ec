#pragma once

/* Below ROOT_SYS. Its neighbours page_pool_shrink and tt_shrink free memory when they are read. Never open
 * those. */
#define TTM_POOL_FILE "kernel/debug/ttm/page_pool"
