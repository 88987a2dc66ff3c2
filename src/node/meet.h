/* How ranks meet at start-up. Each publishes a record, and only the first rank of each node, its
   leader, reads them all into the segment. So does a rank that has to keep a private one.

   Both calls are collective, also where `mine` is a failure, and a failure on one rank is one on
   all by the end of the second. Only a failure of the launcher, after which `lost` is true, ends
   that. The caller closes the node whatever the result. */
#ifndef HEM_NODE_MEET_H
#define HEM_NODE_MEET_H

#include "node/node.h"

/* node->boot is open. Fills in the namespaces, pid and beacon of `mine`, and makes the segment. */
hem_status hem_node_meet(hem_node *node, hem_status mine, hem_location *location, bool *lost);
hem_status hem_node_share_address(hem_node *node, hem_status mine, const void *address,
                                  size_t bytes);

#endif
