#pragma once

/*
 * Below ROOT_SYS, in the order to try: AMD's DKMS driver brings its own copy of TTM. Their neighbours
 * page_pool_shrink and tt_shrink free memory when they are read. Never open those.
 */
#define TTM_POOL_FILES 2
extern const char *const ttm_pool_files[TTM_POOL_FILES];
