-- What the cost lines of some nodes follow from. An id that is no node's comes with nulls.
--
-- $1  the ids of the nodes
SELECT wanted.id AS "id!: NodeId",
       -- The transaction that wrote the row. It changes whenever the node is derived again.
       nodes.xmin::text AS "row_version?",
       nodes.billing AS "billing?: Billing",

       -- The node's present pool, place and size.
       json_build_object(
           'provisioner', nodes.provisioner,
           'pool', pools.name,
           'zone', zone,
           'os', os,
           'arch', arch,
           'gpu_cards', gpus,
           'capacity', json_build_object(
               'cpu_millis', cpu_millis,
               'memory_bytes', memory_bytes,
               'gpus', gpu_slots,
               'gpu_slices', gpu_slices,
               'gpu_parts', gpu_parts
           )
       ) AS "profile!: Json<Profile>",

       -- The templates that the node was launched from.
       (
           SELECT coalesce(json_agg(json_build_object('kind', kind, 'name', name)), '[]')
           FROM node_templates
           WHERE node_id = nodes.id
       ) AS "templates!: Json<Vec<Reference>>",

       -- Each object's present and earlier values of each label that an admin has chosen.
       (
           SELECT coalesce(json_agg(json_build_object(
               'key', key,
               'value', body -> 'latest' -> 'labels' -> key,
               'history', jsonb_path_query_array(
                   body, '$.label_history[*] ? (@.key == $key)', jsonb_build_object('key', key)
               ),
               'is_on_node', resource = 'nodes',
               'object_created_at', created_at
           )), '[]')
           FROM cost_labels, objects
           WHERE node_id = nodes.id
       ) AS "labels!: Json<Vec<CostLabel>>"
FROM unnest($1::uuid[]) AS wanted (id)
LEFT JOIN nodes USING (id)
LEFT JOIN pools ON pools.id = nodes.pool_id
