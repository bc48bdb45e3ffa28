//! Measures and reads a block that is being written, whose length only its DataNodes know.

use super::messages::{
    BaseHeader, BlockOpResponse, Checksum, ClientOperationHeader, DatanodeId,
    GetReplicaVisibleLengthRequest, GetReplicaVisibleLengthResponse, LocatedBlock, OpReadBlock,
    PacketHeader,
};
use super::rpc::{Protocol, RpcEndpoint};
use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use hadoop_native::{HadoopError, config::Configuration};
use prost::Message;
use std::{ops::Range, sync::Arc};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

/// The data transfer protocol's version, 28, and the operation code of `READ_BLOCK`.
const READ_BLOCK_PREFIX: [u8; 3] = [0, 28, 81];
/// Hadoop's limit for a packet.
const MAX_MESSAGE_SIZE: usize = 16 << 20;
const REPLICA_NOT_FOUND: &str = "org.apache.hadoop.hdfs.server.datanode.ReplicaNotFoundException";

/// Returns how many bytes of the block its writer has flushed.
pub async fn get_visible_length(
    block: &LocatedBlock,
    configuration: &Arc<Configuration>,
) -> Result<u64> {
    let request = GetReplicaVisibleLengthRequest { block: block.block.clone() };
    // A block is empty until a DataNode has a replica of it.
    let mut result = Ok(0);
    for datanode in &block.datanodes {
        let address = format_address(&datanode.id, datanode.id.ipc_port, configuration);
        let block_token = (!block.token.identifier.is_empty()).then(|| block.token.clone().into());
        let protocol = Protocol::DataNode { block_token };
        let endpoint = RpcEndpoint::new(address, protocol, configuration.clone());
        match endpoint.call("getReplicaVisibleLength", &request).await {
            Ok(GetReplicaVisibleLengthResponse { length }) => return Ok(length),
            Err(HadoopError::RPCError(class, _)) if class == REPLICA_NOT_FOUND => {}
            Err(error) => result = Err(error.into()),
        }
    }
    result
}

/// Reads `range`, in offsets within the block, from the first replica that has it.
pub async fn read_block(
    block: &LocatedBlock,
    range: Range<u64>,
    configuration: &Configuration,
) -> Result<Bytes> {
    let mut result = Err(anyhow!("block {} has no replica", block.block.id));
    for datanode in &block.datanodes {
        let address = format_address(&datanode.id, datanode.id.transfer_port, configuration);
        result = read_replica(&address, block, range.clone())
            .await
            .with_context(|| format!("cannot read block {} from {address}", block.block.id));
        if result.is_ok() {
            break;
        }
    }
    result
}

fn format_address(datanode: &DatanodeId, port: u32, configuration: &Configuration) -> String {
    let uses_host_name = configuration.get_boolean("dfs.client.use.datanode.hostname", false);
    format!("{}:{port}", if uses_host_name { &datanode.host_name } else { &datanode.ip_address })
}

async fn read_replica(address: &str, block: &LocatedBlock, range: Range<u64>) -> Result<Bytes> {
    let base = BaseHeader { block: block.block.clone(), token: block.token.clone() };
    let request = OpReadBlock {
        header: ClientOperationHeader { base, client_name: "mapwasm".into() },
        offset: range.start,
        length: range.end - range.start,
    };
    let mut stream = BufReader::new(TcpStream::connect(address).await?);
    stream
        .write_all(&[&READ_BLOCK_PREFIX, &*request.encode_length_delimited_to_vec()].concat())
        .await?;
    let response_size = read_varint(&mut stream).await?;
    let response = BlockOpResponse::decode(&*read_bytes(&mut stream, response_size).await?)?;
    ensure!(response.status == 0, "status {}: {}", response.status, response.message);

    let mut bytes = Vec::with_capacity(request.length as usize);
    while bytes.len() < request.length as usize {
        let (offset, data) = read_packet(&mut stream, &response.checksum_info.checksum).await?;
        // The first packet starts at a checksum boundary, which may precede the range.
        let skipped_count = (range.start + bytes.len() as u64).checked_sub(offset);
        let new_data = skipped_count.and_then(|count| data.get(count as usize..));
        bytes.extend(new_data.filter(|data| !data.is_empty()).context("the replica is too short")?);
    }
    bytes.truncate(request.length as usize);
    Ok(bytes.into())
}

/// Returns a packet's offset in the block, and its verified data.
async fn read_packet(
    stream: &mut BufReader<TcpStream>,
    checksum: &Checksum,
) -> Result<(u64, Bytes)> {
    // The size counts its own four bytes.
    let payload_size = stream.read_u32().await?.saturating_sub(4);
    let header_size = stream.read_u16().await?;
    let header = PacketHeader::decode(&*read_bytes(stream, header_size.into()).await?)?;
    let mut data = Bytes::from(read_bytes(stream, payload_size as usize).await?);
    let checksums_size = data.len().checked_sub(header.data_length as usize);
    let checksums = data.split_to(checksums_size.context("a packet is shorter than its data")?);
    let compute_checksum = match checksum.algorithm {
        1 => crc32fast::hash,
        2 => crc32c::crc32c,
        _ => return Ok((header.offset_in_block as u64, data)),
    };
    let chunks = data.chunks(checksum.chunk_size.max(1) as usize);
    let computed = chunks.flat_map(|chunk| compute_checksum(chunk).to_be_bytes());
    ensure!(computed.eq(checksums), "checksum mismatch at offset {}", header.offset_in_block);
    Ok((header.offset_in_block as u64, data))
}

async fn read_varint(stream: &mut BufReader<TcpStream>) -> Result<usize> {
    let mut bytes = vec![stream.read_u8().await?];
    while bytes[bytes.len() - 1] >= 0x80 && bytes.len() < 5 {
        bytes.push(stream.read_u8().await?);
    }
    Ok(prost::decode_length_delimiter(&*bytes)?)
}

async fn read_bytes(stream: &mut BufReader<TcpStream>, size: usize) -> Result<Vec<u8>> {
    ensure!(
        size <= MAX_MESSAGE_SIZE,
        "a message has {size} bytes; the maximum is {MAX_MESSAGE_SIZE}"
    );
    let mut bytes = vec![0; size];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}
