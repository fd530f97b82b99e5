@bind tnio begin
    free(Ptr)::Nothing
    status_name(Int32)::Text
    error_status(Ptr)::Int32
    error_message(Ptr)::Text
    error_errno(Ptr)::Int32
    error_free(Ptr)::Nothing

    value_new(Out{value}, Err)
    value_set_null(Ptr, Err)
    value_set_bool(Ptr, Int32, Err)
    value_set_int(Ptr, Int64, Err)
    value_set_uint(Ptr, UInt64, Err)
    value_set_float(Ptr, Float64, Err)
    value_set_text(Ptr, Text, Err)
    value_set_list(Ptr, Err)
    value_set_map(Ptr, Err)
    value_push(Ptr, Err)::Ptr
    value_put(Ptr, Text, Err)::Ptr
    value_type(Ptr)::Int32
    value_int(Ptr)::Int64
    value_uint(Ptr)::UInt64
    value_float(Ptr)::Float64
    value_text(Ptr)::Text
    value_count(Ptr)::Int64
    value_at(Ptr, Int64)::Ptr
    value_key(Ptr, Int64)::Text
    value_get(Ptr, Text)::Ptr
    value_print(Ptr, Int32, Out{Text}, Err)

    context_new(Text, Out{context}, Err)
    context_add_plugin_dir(Ptr, Text, Err)
    context_set_limit(Ptr, Text, Int64, Err)
    context_limit(Ptr, Text)::Int64
    context_find(Ptr, Text, Text, Ptr, Err)

    options_new(Out{options}, Err)
    options_set(Ptr, Text, Text, Err)
    options_on_note(Ptr, Ptr, Ptr)::Nothing
    job_new(Ptr, Ptr, Int64, Out{job}, Err)
    job_note(Ptr, Text, Err)

    symmetry_parse(Ptr, Text, Out{symmetry}, Err)
    symmetry_set_property(Ptr, Int32, Text, Err)
    symmetry_property(Ptr, Int32)::Text
    symmetry_set_counts_fermions(Ptr, Int32, Err)
    symmetry_counts_fermions(Ptr)::Int32
    symmetry_name(Ptr)::Text
    symmetry_id(Ptr)::Text
    symmetry_num_params(Ptr)::Int64
    symmetry_params(Ptr)::Ptr
    symmetry_num_kinds(Ptr)::Int64
    symmetry_kind(Ptr, Int64)::Ptr
    symmetry_width(Ptr)::Int64
    symmetry_is_abelian(Ptr)::Int32
    symmetry_is_fermionic(Ptr)::Int32
    symmetry_equal(Ptr, Ptr)::Int32

    leg_new(Ptr, Int32, Int64, Ptr, Ptr, Out{leg}, Err)
    leg_symmetry(Ptr)::Ptr
    leg_direction(Ptr)::Int32
    leg_is_dual(Ptr)::Int32
    leg_sign(Ptr)::Int32
    leg_num_sectors(Ptr)::Int64
    leg_labels(Ptr)::Ptr
    leg_dims(Ptr)::Ptr
    leg_offsets(Ptr)::Ptr
    leg_dim(Ptr)::Int64
    leg_name(Ptr)::Ptr
    leg_attributes(Ptr)::Ptr
    leg_set_basis(Ptr, Ptr, Err)
    leg_basis(Ptr)::Ptr
    basis_new(Text, Int64, Ptr, Out{basis}, Err)
    basis_kind(Ptr)::Text
    basis_dim(Ptr)::Int64
    basis_standard_index(Ptr, Int64)::Int64
    leg_charge_counts(Ptr, Ptr, Int64)::Int32
    basis_state(Ptr, Int64)::Text

    tensor_new(Ptr, Text, Int32, Int64, Ptr, Ptr, Out{tensor}, Err)
    tensor_new_sparse(Ptr, Text, Int32, Int64, Ptr, Ptr, Int64, Ptr, Out{tensor}, Err)
    tensor_retain(Ptr)::Own{tensor}
    tensor_symmetry(Ptr)::Ptr
    tensor_scalar(Ptr)::Text
    tensor_order(Ptr)::Int32
    tensor_rank(Ptr)::Int64
    tensor_leg(Ptr, Int64)::Ptr
    tensor_flux(Ptr)::Ptr
    tensor_attributes(Ptr)::Ptr
    tensor_num_blocks(Ptr)::Int64
    tensor_size(Ptr)::Int64
    tensor_key_width(Ptr)::Int64
    tensor_key_part(Ptr, Int32, Ptr)::Int64
    tensor_check_plugins(Ptr, Err)
    tensor_has_plugins(Ptr)::Int32
    tensor_block(Ptr, Int64, Ptr, Ptr, Ptr, Ptr, Err)
    tensor_keys(Ptr)::Ptr
    tensor_find_block(Ptr, Ptr, Ptr, Err)
    tensor_set_data(Ptr, Ptr, Int64, Err)
    tensor_set_block(Ptr, Int64, Ptr, Int64, Err)
    tensor_allocate(Ptr, Ptr, Err)
    tensor_read(Ptr, Int32, Ptr, Int64, Err)
    tensor_read_block(Ptr, Int64, Int32, Ptr, Int64, Err)
    tensor_view_block(Ptr, Int64, Int32, Ptr, Err)

    kind_name(Int32)::Text
    chain_new(Ptr, Int32, Int32, Out{chain}, Err)
    chain_add_site(Ptr, Ptr, Ptr, Err)
    chain_find_roles(Int32, Int32, Int64, Ptr, Text, Ptr, Err)
    chain_set_form(Ptr, Int32, Int64, Int64, Err)
    chain_symmetry(Ptr)::Ptr
    chain_kind(Ptr)::Int32
    chain_boundary(Ptr)::Int32
    chain_num_sites(Ptr)::Int64
    chain_site(Ptr, Int64)::Ptr
    chain_roles(Ptr, Int64)::Ptr
    chain_leg(Ptr, Int64, Int32)::Ptr
    chain_isometries(Ptr, Ptr, Ptr)::Nothing
    chain_missing_exponent(Ptr, Int64)::Float64
    chain_scaled_prefactor(Ptr, Ptr, Ptr, Ptr)::Nothing
    chain_weights(Ptr, Int64)::Ptr
    chain_attributes(Ptr)::Ptr
    chain_total_charge(Ptr, Ptr, Err)
    chain_site_irregularity(Ptr, Int64)::Text

    network_symmetry(Ptr)::Ptr
    network_num_nodes(Ptr)::Int64
    network_num_edges(Ptr)::Int64
    network_num_outputs(Ptr)::Int64
    network_num_translations(Ptr)::Int64
    network_outputs(Ptr)::Ptr
    network_node(Ptr, Int64)::Ptr
    network_node_name(Ptr, Int64)::Text
    network_edge_name(Ptr, Int64)::Text
    network_node_edges(Ptr, Int64)::Ptr
    network_node_offsets(Ptr, Int64)::Ptr
    network_weights(Ptr, Int64, Ptr, Ptr)::Ptr
    network_scaled_prefactor(Ptr, Ptr, Ptr, Ptr)::Nothing
    network_attributes(Ptr)::Ptr
    network_to_chain(Ptr, Int32, Ptr, Out{chain}, Err)

    document_new(Ptr, Out{document}, Err)
    document_add_tensor(Ptr, Text, Ptr, Err)
    document_add_chain(Ptr, Text, Ptr, Err)
    document_add_network(Ptr, Text, Ptr, Err)
    document_add_from(Ptr, Text, Ptr, Int64, Err)
    document_attributes(Ptr)::Ptr
    document_types(Ptr)::Ptr
    document_format(Ptr)::Text
    document_num_objects(Ptr)::Int64
    document_path(Ptr, Int64)::Text
    document_kind(Ptr, Int64)::Int32
    document_next_tensor(Ptr, Int64, Ptr)::Ptr
    document_tensor_at(Ptr, Int64)::Ptr
    document_chain_at(Ptr, Int64)::Ptr
    document_network_at(Ptr, Int64)::Ptr
    document_find(Ptr, Text, Ptr, Err)
    document_record_loss(Ptr, Text, Err)
    document_load(Ptr, Ptr, Err)
    document_verify(Ptr, Ptr, Err)
    document_fit(Ptr, Ptr, Ptr, Out{document}, Err)
    document_export(Ptr, Int64, Text, Ptr, Out{document}, Err)
    document_import(Ptr, Text, Ptr, Out{document}, Err)

    save(Ptr, Text, Ptr, Err)
    open(Ptr, Text, Ptr, Out{document}, Err)
    save_to(Ptr, Ptr, Ptr, Err)
    open_from(Ptr, Ptr, Ptr, Out{document}, Err)
    input_from_memory(Ptr, Int64, Text, Out{input}, Err)
    output_to_memory(Out{output}, Err)
    output_data(Ptr, Ptr)::Ptr
end

@bind tnio_mps begin
    mps_norm(Ptr, Ptr, Ptr, Err)
    mps_overlap(Ptr, Ptr, Ptr, Out{value}, Err)
    mps_schmidt_values(Ptr, Ptr, Out{value}, Err)
    mps_entanglement(Ptr, Ptr, Out{value}, Err)
end

@bind tnio_run begin
    record_load(Ptr, Text, Out{value}, Err)
    parameter_print(Ptr, Out{Text}, Err)
    audit(Ptr, Text, Ptr, Ptr, Ptr, Err)
    run_open(Ptr, Text, Ptr, Ptr, Ptr, Ptr, Ptr, Err)
    run_close(Ptr, Err)
    run_keep_last(Ptr, Int64, Err)
    run_keep_every(Ptr, Int64, Err)
    run_must_be_finite(Ptr, Int64, Ptr, Err)
    run_save(Ptr, Ptr, Ptr, Ptr, Err)
    run_save_in_background(Ptr, Ptr, Ptr, Ptr, Err)
    run_wait(Ptr, Err)
    run_save_every(Ptr, Float64, Err)
    run_listen(Ptr, Err)
    run_signal(Ptr)::Int32
    run_is_due(Ptr)::Int32
    run_list(Ptr, Text, Ptr, Out{value}, Err)
    run_trajectory(Ptr, Text, Ptr, Err)::Ptr
    run_find_trajectory(Ptr, Ptr, Err)::Ptr
    trajectory_append_columns(Ptr, Int64, Int64, Ptr, Err)
    trajectory_flush(Ptr, Err)
    trajectory_finish(Ptr, Err)
    trajectory_read(Ptr, Text, Ptr, Out{value}, Err)
end

# The constants of the headers, which the tests compare too.
const NULL, BOOL, INT, UINT, FLOAT, TEXT, LIST, MAP = 0:7
const PROPERTY_CHARGE_NAME, PROPERTY_GAUGE = 1, 2
const NO_DIRECTION, OUT, IN, DUAL = 0, 1, 2, 4
const ROW_MAJOR, COLUMN_MAJOR = 1, 2
const KEY_SECTORS, KEY_OUT_MULTIPLICITIES, KEY_IN_MULTIPLICITIES = 0, 3, 5
const TENSOR, MPS, MPO, NETWORK = 1:4
const FINITE, INFINITE = 0, 1
const LEFT, PHYSICAL, PHYSICAL_IN, RIGHT, EXTRA = 0:4
const FORM_MIXED = 3
const MAX_PLAIN_AXES = 4
const HOLDS_TENSORS, HOLDS_MPS, HOLDS_NON_ABELIAN, HOLDS_FERMIONIC = 1 .<< (0, 1, 5, 6)
const HOLDS_DUAL_LEGS, HOLDS_PATHS, HOLDS_CHARGE_NAMES = 1 .<< (8, 9, 13)
const NEEDS_ALL_BLOCKS, NEEDS_SORTED_SECTORS, NEEDS_NO_FLUX, NEEDS_ONE_SCALAR = 1 .<< (0, 1, 3, 6)
const NEEDS_SITE_AXES, NEEDS_SITE_DIRECTIONS, NEEDS_AGREEING_BONDS = 1 .<< (7, 8, 9)
const NEEDS_NO_WEIGHTS, NEEDS_NO_PREFACTOR, NEEDS_PAIRED_BONDS = 1 .<< (10, 11, 13)
const HOLDS_BASES, NEEDS_WHOLE_DENSE = 1 .<< (15, 15)
const COUNTS_TWICE_SZ = 3
const GRADED_GAUGE = "tnio:graded;swap=-1;contract=in,out"
