//! The fields that we use of Hadoop's protobuf messages. Each type has the name of its message in
//! `hadoop-hdfs-client/src/main/proto`, without the suffix `Proto`.

use hadoop_native::proto::common::TokenProto;
use prost::Message;

#[derive(Message)]
pub struct GetListingRequest {
    #[prost(string, required, tag = 1)]
    pub path: String,
    #[prost(bytes, required, tag = 2)]
    pub start_after: Vec<u8>,
    #[prost(bool, required, tag = 3)]
    pub needs_locations: bool,
}

#[derive(Message)]
pub struct GetListingResponse {
    #[prost(message, optional, tag = 1)]
    pub listing: Option<DirectoryListing>,
}

#[derive(Message)]
pub struct DirectoryListing {
    #[prost(message, repeated, tag = 1)]
    pub entries: Vec<HdfsFileStatus>,
    #[prost(uint32, required, tag = 2)]
    pub remaining_count: u32,
}

#[derive(Message)]
pub struct HdfsFileStatus {
    #[prost(int32, required, tag = 1)]
    pub file_type: i32,
    /// Empty if the listed path is a file.
    #[prost(string, required, tag = 2)]
    pub name: String,
    #[prost(uint64, required, tag = 3)]
    pub length: u64,
    #[prost(uint64, required, tag = 7)]
    pub modification_time: u64,
    #[prost(message, optional, tag = 12)]
    pub locations: Option<LocatedBlocks>,
}

impl HdfsFileStatus {
    pub fn is_directory(&self) -> bool {
        self.file_type == 1
    }
}

#[derive(Message)]
pub struct GetBlockLocationsRequest {
    #[prost(string, required, tag = 1)]
    pub path: String,
    #[prost(uint64, required, tag = 2)]
    pub offset: u64,
    #[prost(uint64, required, tag = 3)]
    pub length: u64,
}

#[derive(Message)]
pub struct GetBlockLocationsResponse {
    #[prost(message, optional, tag = 1)]
    pub locations: Option<LocatedBlocks>,
}

#[derive(Message)]
pub struct LocatedBlocks {
    /// Excludes a last block that is being written.
    #[prost(uint64, required, tag = 1)]
    pub file_length: u64,
    #[prost(message, repeated, tag = 2)]
    pub blocks: Vec<LocatedBlock>,
    #[prost(message, optional, tag = 4)]
    pub last_block: Option<LocatedBlock>,
    #[prost(bool, required, tag = 5)]
    pub is_last_block_complete: bool,
    #[prost(bytes, optional, tag = 6)]
    pub encryption_info: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = 7)]
    pub erasure_coding_policy: Option<Vec<u8>>,
}

impl LocatedBlocks {
    /// Returns the block that is being written. Hadoop does not read one that is erasure coded.
    pub fn get_open_block(&self) -> Option<&LocatedBlock> {
        let is_readable = !self.is_last_block_complete && self.erasure_coding_policy.is_none();
        self.last_block.as_ref().filter(|_| is_readable)
    }

    /// Returns the last block that starts at or before `offset`.
    pub fn find_block(&self, offset: u64) -> Option<&LocatedBlock> {
        self.blocks.iter().chain(&self.last_block).rfind(|block| block.offset <= offset)
    }
}

#[derive(Clone, Message)]
pub struct LocatedBlock {
    #[prost(message, required, tag = 1)]
    pub block: ExtendedBlock,
    #[prost(uint64, required, tag = 2)]
    pub offset: u64,
    #[prost(message, repeated, tag = 3)]
    pub datanodes: Vec<DatanodeInfo>,
    #[prost(message, required, tag = 5)]
    pub token: TokenProto,
}

#[derive(Clone, Message)]
pub struct ExtendedBlock {
    #[prost(string, required, tag = 1)]
    pub pool_id: String,
    #[prost(uint64, required, tag = 2)]
    pub id: u64,
    #[prost(uint64, required, tag = 3)]
    pub generation_stamp: u64,
    #[prost(uint64, required, tag = 4)]
    pub length: u64,
}

#[derive(Clone, Message)]
pub struct DatanodeInfo {
    #[prost(message, required, tag = 1)]
    pub id: DatanodeId,
}

#[derive(Clone, Message)]
pub struct DatanodeId {
    #[prost(string, required, tag = 1)]
    pub ip_address: String,
    #[prost(string, required, tag = 2)]
    pub host_name: String,
    #[prost(uint32, required, tag = 4)]
    pub transfer_port: u32,
    #[prost(uint32, required, tag = 6)]
    pub ipc_port: u32,
}

#[derive(Message)]
pub struct GetServerDefaultsResponse {
    #[prost(message, required, tag = 1)]
    pub defaults: FsServerDefaults,
}

#[derive(Message)]
pub struct FsServerDefaults {
    #[prost(uint64, tag = 7)]
    pub trash_interval: u64,
}

#[derive(Message)]
pub struct GetEzForPathRequest {
    #[prost(string, required, tag = 1)]
    pub path: String,
}

#[derive(Message)]
pub struct GetEzForPathResponse {
    #[prost(message, optional, tag = 1)]
    pub zone: Option<EncryptionZone>,
}

#[derive(Message)]
pub struct EncryptionZone {
    #[prost(string, required, tag = 2)]
    pub path: String,
}

#[derive(Message)]
pub struct GetReplicaVisibleLengthRequest {
    #[prost(message, required, tag = 1)]
    pub block: ExtendedBlock,
}

#[derive(Message)]
pub struct GetReplicaVisibleLengthResponse {
    #[prost(uint64, required, tag = 1)]
    pub length: u64,
}

#[derive(Message)]
pub struct OpReadBlock {
    #[prost(message, required, tag = 1)]
    pub header: ClientOperationHeader,
    #[prost(uint64, required, tag = 2)]
    pub offset: u64,
    #[prost(uint64, required, tag = 3)]
    pub length: u64,
}

#[derive(Message)]
pub struct ClientOperationHeader {
    #[prost(message, required, tag = 1)]
    pub base: BaseHeader,
    #[prost(string, required, tag = 2)]
    pub client_name: String,
}

#[derive(Message)]
pub struct BaseHeader {
    #[prost(message, required, tag = 1)]
    pub block: ExtendedBlock,
    #[prost(message, required, tag = 2)]
    pub token: TokenProto,
}

#[derive(Message)]
pub struct BlockOpResponse {
    /// 0 is success.
    #[prost(int32, required, tag = 1)]
    pub status: i32,
    #[prost(message, required, tag = 4)]
    pub checksum_info: ReadOpChecksumInfo,
    #[prost(string, tag = 5)]
    pub message: String,
}

#[derive(Message)]
pub struct ReadOpChecksumInfo {
    #[prost(message, required, tag = 1)]
    pub checksum: Checksum,
}

#[derive(Message)]
pub struct Checksum {
    /// 0 is none, 1 is CRC-32 and 2 is CRC-32C.
    #[prost(int32, required, tag = 1)]
    pub algorithm: i32,
    #[prost(uint32, required, tag = 2)]
    pub chunk_size: u32,
}

#[derive(Message)]
pub struct PacketHeader {
    #[prost(sfixed64, required, tag = 1)]
    pub offset_in_block: i64,
    #[prost(sfixed32, required, tag = 4)]
    pub data_length: i32,
}
