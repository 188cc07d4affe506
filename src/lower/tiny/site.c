/* The coordinates of pieces, and the orders in which they are visited. */
#include "lower/tiny/splitter.h"

int64_t type_width(const Type *type)
{
    return type->rank ? type->shape[type->rank - 1] : 1;
}

Site site_first(const Type *type, int lanes)
{
    return (Site){.type = type,
                  .axis = type->rank ? type->rank - 1 : 0,
                  .lanes = type_width(type) == 1 ? 1 : lanes};
}

Site site_first_interleaved(const Type *type, int lanes)
{
    return (Site){.type = type, .axis = type->rank - 1, .lanes = lanes, .interleaved = true};
}

int64_t site_channels(const Site *site)
{
    return site->interleaved ? site->type->shape[site->axis - 1] : 1;
}

bool site_next_chunk(Site *site)
{
    site->at[site->axis] += site->lanes;
    if (site_start(site) < site_extent(site))
        return true;
    site->at[site->axis] = 0;
    return false;
}

bool site_next_row(Site *site)
{
    for (int axis = site->type->rank - 2 - site->interleaved; axis >= 0; axis--) {
        if (++site->at[axis] < site->type->shape[axis])
            return true;
        site->at[axis] = 0;
    }
    return false;
}

bool site_next(Site *site)
{
    return site_next_chunk(site) || site_next_row(site);
}

Site site_within(const Site *site, const Type *type)
{
    Site within = site_first(type, site->lanes);
    within.interleaved = site->interleaved;
    for (int axis = 0; axis < type->rank; axis++)
        within.at[axis] = type->shape[axis] == 1 ? 0 : site->at[axis];
    return within;
}

int64_t site_number(const Site *site)
{
    int64_t number = 0;
    for (int axis = 0; axis < site->type->rank; axis++)
        number = number * site->type->shape[axis] + site->at[axis];
    return number;
}

int64_t site_start(const Site *site)
{
    return site->at[site->axis];
}

int64_t site_extent(const Site *site)
{
    return site->type->rank ? site->type->shape[site->axis] * site_channels(site) : 1;
}

int site_live(const Site *site)
{
    return (int)int_min(site->lanes, site_extent(site) - site_start(site));
}
