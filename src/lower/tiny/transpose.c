/* Reads and writes tiles whose lanes are far apart, but whose columns are adjacent in memory. The
 * columns are moved in short strips, which are then transposed by shuffles. */
#include "lower/tiny/memory.h"

/* As many rows of one chunk as a strip has elements. */
typedef struct {
    Site corner;
    int axis, height;
    int rows, columns; /* that are in the tile */
    int overlap;       /* rows that the band before has too, and may have stored by now */
    Row *strips;       /* one for each column */
} Band;

/* A load whose mask only cuts its rows short needs no test for each column: those past the cut
 * read the last one again. */
static MemoryAccess *clamp_column(Splitter *splitter, const Row *row, int64_t column)
{
    Affine *affine = splitter->affine;
    const Index *last = index_offset(affine, row_to(splitter, row), -1);
    const Index *lane = column ? index_min(affine, index_constant(affine, column), last)
                               : index_constant(affine, 0);
    MemoryAccess *clamped = COPY_ARRAY(splitter->arena, MemoryAccess, row->transfer, 1);
    clamped->offset =
        index_substitute(affine, clamped->offset, form_lane(splitter, &row->site), lane);
    return clamped;
}

/* One column of a band, as a row of its own. */
static bool strip_at(Splitter *splitter, const Row *row, const Site *column, Row *strip)
{
    const Access *access = &row->transfer->access;
    const Type *mask = access->mask->type;
    bool clamps = !access->value && row->mask.to && !row->mask.from && !row->mask.irregular &&
                  mask->shape[column->axis] == 1;
    const MemoryAccess *transfer =
        clamps ? clamp_column(splitter, row, column->at[row->site.axis]) : row->transfer;
    if (!row_at(splitter, transfer, column, strip))
        return false;
    if (clamps)
        strip->mask = (RowMask){.scalar = row_any(splitter, row)};
    return row_is_dense(strip) || (!access->value && row_is_clamped(splitter, strip));
}

/* Columns that are a power of two apart evict each other, so where a register holds a cache line,
 * a strip is all of one. */
static int64_t strip_length(const Target *target, const Row *row, int64_t extent)
{
    int bytes = scalar_type_bytes(row->transfer->element), lanes = row->site.lanes;
    bool is_whole = bytes >= 4 && lanes * bytes == target->cache_line_bytes && extent >= lanes &&
                    target->vector_bytes == target->cache_line_bytes;
    return is_whole ? lanes : int_min(STRIP_BYTES / bytes, lanes);
}

/* The band that holds a site. False unless each of its columns is adjacent in memory. */
static bool band_at(Splitter *splitter, const Row *row, int axis, Band *band)
{
    const Site *site = &row->site;
    int64_t extent = site->type->shape[axis];
    int64_t height =
        int_min(strip_length(splitter->target, row, extent), int_round_to_power(extent));
    if (height < 2)
        return false;
    *band =
        (Band){.corner = *site, .axis = axis, .height = (int)height, .columns = site_live(site)};
    /* The last band overlaps the one before, so that its strips are whole. A scatter that
     * combines would take those rows twice. */
    int64_t start = site->at[axis] - site->at[axis] % height;
    bool combines = op_combine(row->transfer->op) != COMBINE_NONE;
    band->corner.at[axis] = combines ? start : int_min(start, int_max(extent - height, 0));
    band->overlap = (int)(start - band->corner.at[axis]);
    band->rows = (int)int_min(height, extent - band->corner.at[axis]);
    band->strips = NEW_ARRAY(splitter->arena, Row, band->columns);
    for (int i = 0; i < band->columns; i++) {
        Site column = band->corner;
        column.at[site->axis] += i;
        column.axis = axis;
        column.lanes = band->height;
        if (!strip_at(splitter, row, &column, &band->strips[i]))
            return false;
    }
    return true;
}

static Site band_row(const Band *band, int row)
{
    Site site = band->corner;
    site.at[band->axis] += row;
    return site;
}

/* Makes all the band's pieces, and returns the one at `site`. */
static Value *band_load(Splitter *splitter, const Band *band, const Site *site)
{
    Value *vectors[STRIP_BYTES] = {0};
    int blocks = site->lanes / band->height;
    for (int i = 0; i < band->height; i++) {
        Value *strips[MAX_LANES];
        for (int block = 0; block < blocks; block++) {
            int64_t column = int_min(block * band->height + i, band->columns - 1);
            strips[block] =
                build_spread(splitter, load_row(splitter, &band->strips[column]), band->height);
        }
        vectors[i] = tiny_join(splitter->builder, strips, blocks);
    }
    shuffle_transpose(splitter, vectors, band->height);
    for (int i = band->overlap; i < band->rows; i++) {
        Site row = band_row(band, i);
        piece_set(splitter, band->strips[0].transfer->op->results[0], &row, vectors[i]);
    }
    return vectors[site->at[band->axis] - band->corner.at[band->axis]];
}

Value *load_transposed(Splitter *splitter, const Row *row)
{
    if (row->site.interleaved)
        return NULL;
    const Site *site = &row->site;
    if (site->axis != site->type->rank - 1 || form_uses(splitter, row->varying) & USES_VECTOR)
        return NULL;
    for (int axis = site->axis - 1; axis >= 0; axis--) {
        Band band;
        if (band_at(splitter, row, axis, &band))
            return band_load(splitter, &band, site);
    }
    return NULL;
}

static void band_store(Splitter *splitter, const MemoryAccess *write, const Band *band)
{
    Value *vectors[STRIP_BYTES] = {0};
    for (int i = 0; i < band->height; i++) {
        Site row = band_row(band, (int)int_min(i, band->rows - 1));
        vectors[i] = memory_written_piece(splitter, write, &row);
    }
    shuffle_transpose(splitter, vectors, band->height);
    for (int column = 0; column < band->columns; column++) {
        const Row *strip = &band->strips[column];
        int within = column % band->height;
        if (condition_never(strip->mask.scalar))
            continue;
        guard_open(splitter, strip->mask.scalar);
        store_row(splitter, strip,
                  shuffle_slice(splitter, vectors[within], column - within, band->height));
        guard_close(splitter, strip->mask.scalar, NULL);
    }
}

bool store_transposed(Splitter *splitter, const MemoryAccess *write, const Site *first, int axis)
{
    VEC(Band) bands = {0};
    Site site = *first;
    do {
        do {
            Band band;
            Row row;
            if (bands.count && site.at[axis] % bands.items[0].height)
                continue;
            if (!row_at(splitter, write, &site, &row) || !band_at(splitter, &row, axis, &band))
                return false;
            VEC_PUSH(splitter->arena, bands, band);
        } while (site_next_row(&site));
    } while (site_next_chunk(&site));
    EACH (band, bands)
        band_store(splitter, write, &band);
    return true;
}
